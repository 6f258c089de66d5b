/* Playing the cases, and judging how each ends. */
#ifndef STOKER_TEST_SWEEP_VERDICT_H
#define STOKER_TEST_SWEEP_VERDICT_H

#include <stdbool.h>

/* Plays the job in this process, and keeps its results as the right ones. False if it has none. */
bool learn_results(void (*job)(void));

/* In a child, plays each case and then the job undisturbed. `aim` sets the victim of a case, and
 * without it the calls are recorded. Prints the findings, and returns their count. */
int play_cases(void (*job)(void), int count, void (*aim)(int number));

#endif
