/* What makes a straggler. The store's SQL looks for much less, to pick the jobs to examine. */
#pragma once

#include "util/clock.h"

/* A little under four reports. */
#define JUDGED_OVER (19 * SEC)

/* In percent of the time. */
#define SLOW_RANK_POLLS 40
#define ALIKE 20
#define CLEARLY_MORE 40
#define OTHERS_POLL 50
#define SLOW_LINK_IN_FLIGHT 30
