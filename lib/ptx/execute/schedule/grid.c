/* Distributes the blocks of a launch among workers, with the same outcome as on one core.
 *
 * A worker repeatedly takes an assignment, which is a batch of new blocks or one parked block. Each
 * assignment gets the next ticket number, so the tickets give the order in which a single core
 * would do the work. Workers run their assignments in parallel. But before a worker does anything
 * whose order could be seen, such as an atomic operation, a printf or a report, it waits for its
 * turn: until no other worker holds a lower ticket (turns.c).
 *
 * A block that only spins may be waiting for a later block. It is parked in a first-in, first-out
 * queue, and is resumed when no new block can start.
 *
 * The calling thread is the first worker. It starts the others only if the kernel proves to be
 * long. */
#include "base/heap.h"
#include "base/process.h"
#include "base/threads/inner_locks.h"
#include "base/threads/thread_pool.h"
#include "ptx/execute/schedule/machine.h"
#include <fenv.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

typedef struct {
    cuw_grid grid; /* Comes first, so that a worker's `grid` pointer can be cast to this type. */
    pthread_mutex_t lock;
    uint64_t block_count, next_ticket;
    _Atomic uint64_t next_block;
    cuw_thread_block *parked, *last_parked;
    size_t parked_count, cores;
    double started;
    _Atomic double flushed;
    bool has_helpers;
    size_t started_helpers;
    sem_t ended_helpers;
    cuw_stop first_stop; /* The cause that first stopped a block of a sample. */
} schedule;

typedef struct {
    uint64_t first, end; /* The range of new blocks, which is empty if a block is resumed. */
    cuw_thread_block *resumed;
} assignment;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Small blocks are handed out in batches, unless the blocks wait for their turns. A batch would
 * then make the next worker wait for all of its blocks. */
static uint64_t batch_size(const schedule *all) {
    enum { THREADS = 4096, BATCHES_TO_A_CORE = 8 };
    uint64_t share = (all->block_count - all->next_block) / all->cores / BATCHES_TO_A_CORE;
    return all->grid.needs_ordering ? 1 : cuw_max(cuw_min(share, THREADS / all->grid.threads), 1);
}

/* Limits the parked blocks to the number that can be resident on an H100. */
static bool may_start_block(const schedule *all) {
    enum { PROCESSORS = 132, BLOCKS = 32, WARPS = 64 };
    return all->next_block < all->block_count &&
           all->parked_count < PROCESSORS * cuw_min(BLOCKS, WARPS / all->grid.warps);
}

static bool take_work(cuw_worker *worker, assignment *work) {
    schedule *all = (schedule *)worker->grid;
    *work = (assignment){0};
    CUW_ASSERT(!worker->deferred.count || all->grid.stop);
    cuw_inner_lock(&all->lock, CUW_INNER_SCHEDULE);
    CUW_ASSERT(!all->parked == !all->parked_count);
    if (may_start_block(all)) {
        work->first = all->next_block;
        all->next_block = work->end = work->first + batch_size(all);
    } else if ((work->resumed = all->parked)) {
        all->parked = work->resumed->next;
        all->parked_count--;
    }
    CUW_ASSERT(all->next_block <= all->block_count);
    bool has_work = work->end || work->resumed;
    worker->ticket = has_work ? all->next_ticket++ : CUW_NO_TICKET;
    worker->has_turn = false;
    cuw_inner_unlock(&all->lock, CUW_INNER_SCHEDULE);
    return has_work;
}

static void park(cuw_worker *worker, cuw_thread_block *block) {
    schedule *all = (schedule *)worker->grid;
    CUW_ASSERT(block->live && !block->unstarted);
    cuw_await_turn(worker);
    cuw_inner_lock(&all->lock, CUW_INNER_SCHEDULE);
    block->next = NULL;
    *(all->parked ? &all->last_parked->next : &all->parked) = block;
    all->last_parked = block;
    all->parked_count++;
    all->grid.has_parked = true;
    cuw_inner_unlock(&all->lock, CUW_INNER_SCHEDULE);
    all->grid.launch->services->spins();
    sched_yield(); /* The block may be waiting for a host thread. */
}

/* If a block of a sample has been stopped, this records the cause and clears the stop, so that the
 * other blocks can run. Returns whether it has done so. */
static bool clear_sample_stop(cuw_worker *worker) {
    schedule *all = (schedule *)worker->grid;
    if (!all->grid.launch->sample || !all->grid.stop)
        return false;
    all->first_stop = all->first_stop ? all->first_stop : (cuw_stop)all->grid.stop;
    all->grid.stop = CUW_RAN_TO_END;
    return true;
}

static void resume(cuw_worker *worker, cuw_thread_block *block) {
    if (worker->grid->stop || cuw_block_run(worker, block))
        cuw_block_destroy(worker, block);
    else
        park(worker, block);
    clear_sample_stop(worker);
}

/* `*spare` is the state of the worker's previous block, which is reused, or null. */
static void run_blocks(cuw_worker *worker, const assignment *work, cuw_thread_block **spare) {
    enum { INSTRUCTIONS_TO_A_TICK = 1 << 15 };
    cuw_grid *grid = worker->grid;
    for (uint64_t number = work->first; number < work->end && !grid->stop; number++) {
        if (!*spare && !(*spare = cuw_block_create(grid))) {
            grid->stop = CUW_STOP_NO_MEMORY;
            return;
        }
        const cuw_sample *sample = grid->launch->sample;
        cuw_block_start(grid, *spare, sample ? sample->blocks[number] : number);
        if (!cuw_block_run(worker, *spare)) {
            park(worker, *spare);
            *spare = NULL;
        } else if (clear_sample_stop(worker)) {
            cuw_block_destroy(worker, *spare);
            *spare = NULL;
        }
        if (worker->instructions - worker->instructions_at_tick >= INSTRUCTIONS_TO_A_TICK) {
            worker->instructions_at_tick = worker->instructions;
            worker->tick(worker);
        }
    }
}

static void work_until_done(cuw_worker *worker) {
    schedule *all = (schedule *)worker->grid;
    cuw_thread_block *spare = NULL;
    cuw_inside++;
    for (assignment work; take_work(worker, &work);) {
        if (work.resumed)
            resume(worker, work.resumed);
        run_blocks(worker, &work, &spare);
        if (worker->deferred.count)
            cuw_take_turn(worker);
        if (all->grid.stop) {
            cuw_inner_lock(&all->lock, CUW_INNER_SCHEDULE);
            all->next_block = all->block_count;
            cuw_inner_unlock(&all->lock, CUW_INNER_SCHEDULE);
        }
    }
    if (spare)
        cuw_block_destroy(worker, spare);
    cuw_heap_free(worker->deferred.updates);
    cuw_inside--;
}

static void run_helper(void *data) {
    cuw_worker *worker = data;
    fesetenv(FE_DFL_ENV);
    work_until_done(worker);
    sem_post(&((schedule *)worker->grid)->ended_helpers);
}

static bool prepare_worker(schedule *all, cuw_worker *worker, void (*tick)(cuw_worker *)) {
    size_t routines = all->grid.launch->kernel->routine->program->routine_count;
    *worker =
        (cuw_worker){CUW_NO_TICKET, &all->grid, .tick = tick,
                     .caches = cuw_heap_alloc(routines * sizeof *worker->caches + CUW_CACHE_LINES)};
    all->grid.worker_count += worker->caches != NULL;
    return worker->caches;
}

/* Findings are reported when the kernel ends, with their counts. A long kernel may be killed before
 * that, so the worker with the lowest ticket also reports them every few seconds. */
static void flush_if_due(cuw_worker *worker) {
    enum { SECONDS_BETWEEN_FLUSHES = 3 };
    schedule *all = (schedule *)worker->grid;
    const cuw_execution *launch = all->grid.launch;
    if (now() - all->flushed < SECONDS_BETWEEN_FLUSHES || !cuw_comes_first(worker))
        return;
    all->flushed = now();
    if (launch->tracer)
        launch->tracer->flush(launch->tracer);
    if (launch->value_watcher)
        launch->value_watcher->flush(launch->value_watcher);
    if (launch->observer->flush)
        launch->observer->flush(launch->observer);
}

static void start_helpers(schedule *all) {
    size_t wanted = cuw_min(all->cores, all->block_count - all->next_block + 1);
    all->has_helpers = true;
    for (cuw_worker *helper = all->grid.workers + 1;
         helper < all->grid.workers + wanted && prepare_worker(all, helper, flush_if_due); helper++)
        all->started_helpers += cuw_thread_pool_run(run_helper, helper);
}

/* The first worker's periodic duties. Helpers are started only after a delay, because waking them
 * takes longer than a small kernel does. */
static void tick_first_worker(cuw_worker *worker) {
    const double SHORT_KERNEL = 50e-6;
    schedule *all = (schedule *)worker->grid;
    const cuw_execution *launch = all->grid.launch;
    if (!all->has_helpers && now() - all->started > SHORT_KERNEL)
        start_helpers(all);
    flush_if_due(worker);
    launch->services->progress(launch->kernel->routine->function->name, launch->number,
                               (double)(all->next_block - 1) / (double)all->block_count);
}

static void do_nothing(cuw_worker *worker) {
    (void)worker;
}

static void describe_blocks(cuw_grid *grid) {
    enum { JUMPS_TO_A_TICK = 1024, JUMPS_TO_A_TICK_IN_A_SAMPLE = 4 };
    const cuw_sample *sample = grid->launch->sample;
    const unsigned *size = grid->launch->block;
    unsigned index[3] = {0};
    grid->watches = grid->launch->kernel->routine->program->watches;
    grid->jumps_to_a_tick = sample ? JUMPS_TO_A_TICK_IN_A_SAMPLE : JUMPS_TO_A_TICK;
    grid->warp_instructions = sample ? sample->warp_instructions : UINT64_MAX;
    grid->threads = size[0] * size[1] * size[2];
    grid->warps = (grid->threads + CUW_LANES - 1) / CUW_LANES;
    grid->shared_bytes = grid->launch->kernel->dynamic_offset + grid->launch->dynamic_bytes;
    for (unsigned i = 0; i < grid->warps * CUW_LANES; i++) {
        for (int axis = 0; axis < 3; axis++)
            grid->thread_indices[i / CUW_LANES][axis].narrow[i % CUW_LANES] = index[axis];
        for (int axis = 0; axis < 3 && ++index[axis] == size[axis]; axis++)
            index[axis] = 0;
    }
}

static size_t count_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

cuw_stop cuw_execute(const cuw_execution *launch, uint64_t *instructions) {
    schedule all = {{.launch = launch, launch->kernel->routine->program->lanes},
                    PTHREAD_MUTEX_INITIALIZER,
                    launch->sample ? launch->sample->count
                                   : (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
                    .cores = launch->sample ? 1 : count_cores(),
                    now(),
                    now()};
    cuw_worker *workers = all.grid.workers =
        aligned_alloc(_Alignof(cuw_worker), all.cores * sizeof *workers);
    fenv_t callers_environment;
    describe_blocks(&all.grid);
    sem_init(&all.ended_helpers, 0, 0);
    fegetenv(
        &callers_environment); /* The program may trap on exceptions, or flush subnormal numbers. */
    fesetenv(FE_DFL_ENV);
    if (workers && prepare_worker(&all, workers, launch->sample ? do_nothing : tick_first_worker))
        work_until_done(workers);
    else
        all.grid.stop = CUW_STOP_NO_MEMORY;
    while (all.started_helpers)
        all.started_helpers -= !sem_wait(&all.ended_helpers);
    CUW_ASSERT(!all.parked);
    for (size_t i = 0; workers && i < all.grid.worker_count; i++) {
        CUW_ASSERT(workers[i].ticket == CUW_NO_TICKET);
        *instructions += workers[i].instructions;
        cuw_caches_free(&workers[i]);
    }
    fesetenv(&callers_environment);
    free(workers);
    return all.first_stop ? all.first_stop : (cuw_stop)all.grid.stop;
}
