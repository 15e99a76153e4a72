#include "runtime/start.h"
#include "support/test.h"
#include <pthread.h>

enum { CAPACITY = 64 };

static struct {
    cuw_finding finding;
    char message[1024];
} held[CAPACITY];
static int first, end;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int hold(const cuw_finding *finding, void *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    __auto_type slot = &held[end++ % CAPACITY];
    slot->finding = *finding;
    slot->finding.message = slot->message;
    snprintf(slot->message, sizeof slot->message, "%s", finding->message);
    pthread_mutex_unlock(&lock);
    return 1;
}

void findings_start(void) {
    first = end = 0;
    ck_assert(cuw_start());
    cuw_set_filter(hold, NULL);
}

int findings_held(void) {
    return end - first;
}

const cuw_finding *findings_take(void) {
    static const cuw_finding none = {.kind = "", .message = "", .label = ""};
    return first == end ? &none : &held[first++ % CAPACITY].finding;
}

void findings_stop(void) {
    const cuw_finding *left = findings_take();
    ck_assert_msg(!*left->kind, "unexpected %s: %s", left->kind, left->message);
}
