/* Tells which source lines of the user's kernels have run under --coverage. */
#ifndef CUW_CORE_KERNELS_LINE_COVERAGE_H
#define CUW_CORE_KERNELS_LINE_COVERAGE_H

/* Writes the counts to the log, and prints how many lines ran. It is called before the summary. */
void cuw_line_coverage_write(void);

#endif
