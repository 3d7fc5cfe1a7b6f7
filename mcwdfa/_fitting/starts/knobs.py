"""The numbers that tune the search. Differences of objective are in units of log-likelihood.

Work is the number of multiplications in one iteration over the sample.
"""

# The sample: the largest of these three sizes.
SAMPLE_ROWS_PER_COMPONENT = 500  # enough to place a component
ROWS_PER_SAMPLED_ROW, LARGEST_SAMPLE = 50, 100_000  # the final fit costs more than such a search
AFFORDABLE_WORK = 30_000_000  # a sample this cheap need not be smaller
FEW_ROWS = 500  # so few leave many optima, and their order should not pick one

# Comparing optima.
AGREEMENT = 0.5  # loose attempts at the same optimum end this close
SMALL_GAP = 3  # a few misplaced rows can account for this much
LEAST_DIFFERENCE = 0.02  # optima that differ in a smaller share of the rows are variants of one
POOL_CAPACITY = 10  # enough variety to cross, with every member still worth changing
DRAW_BIAS = 1.5  # above 1, better members are changed more often

# The budget, in attempts.
MAX_ATTEMPTS = 800  # ends a search that keeps gaining a little
MAX_TOTAL_WORK = 1.4e10  # work times attempts, so that large problems get fewer
LEAST_BUDGET = 12  # leaves even the largest problem some starts and some changes
BRIEF_ATTEMPTS, BRIEF_ATTEMPTS_PER_COMPONENT = 2, 2  # a pair of starts, and a pair for each

# Fresh starts.
MAX_FRESH = 8  # if so many disagree, changing the best pays better than starting again
MAX_FRESH_SHARE = 0.5  # of the budget, to leave the rest for changes
CONFIRMATIONS = 2  # independent starts seldom share a poor optimum
TRIFLING_WORK, TRIFLING_CONFIRMATIONS = 1e5, 4  # but on tiny data they do, and more are cheap

# Releases, tried side by side, that must all fail before a confirmed optimum is accepted.
RELEASES = 2
# In a thin component each row holds itself in place, and takes more tries to move.
THIN_RELEASES, MAX_WORK_FOR_THIN_RELEASES = 6, 1e7

# Patience: the attempts in a row that may gain nothing.
PATIENCE, PATIENCE_PER_COMPONENT = 3, 2  # each component is one more that could be misplaced
THOROUGH_FACTOR = 2  # a thorough search has this much more patience, and more fresh starts
PATIENCE_PER_SQUARED_ROUGHNESS = 4  # where optima differ widely, a late gain can be large
MAX_EXTRA_PATIENCE = 350  # roughness has no bound of its own

# Waves: attempts that run side by side, and so cannot build on each other.
WAVE_STEP, ATTEMPTS_PER_WAVE_STEP = 2, 32  # a wave grows as gains become rare
LARGEST_WAVE = 8  # fixed, so that results do not depend on the number of threads
THREADED_WORK = 1e6  # below this, threads would only wait for the GIL
UPDATE_WORK = 60  # for each entry of a covariance; few rows do not make an update cheap

# One attempt. Attempts need only be told apart, so they are run more loosely than the final fit.
ATTEMPT_TOL = 0.2
ATTEMPT_NEGLIGIBLE = 1e-3  # smaller responsibilities are skipped
LEG, MAX_LEGS = 3, 60  # iterations between looks, the fewest that show convergence; and looks
WARM_UP_LEG, WARM_UP_LEGS = 2, 3  # the same while the slopes are damped, which is only a start
HORIZON = 5  # legs in which an attempt must be on pace to be of use
FAR_HORIZON = 100  # legs in which it must be on pace to catch the best

# The moves. A range of shares is drawn from log-uniformly, as no one size suits all data.
UNCERTAIN_SHARES = (0.03, 0.3)  # rows that `release` leaves out
OUTLIER_SHARES = (0.02, 0.2)  # rows that `shake` leaves out, if it takes the outliers
RANDOM_SHARES = (0.3, 1.5)  # or if it takes any, when it needs more to leave the optimum
SHAKE_JUMP_ROUNDS = 2  # lets the predictors' structure move along with the rows
SPLIT_BEST_CHANCE = 0.7  # the best optimum is the likeliest to be one split from a better

# A k-means start.
KMEANS_DRAWS = 8  # for each centre; a single draw often lands on an outlier
LLOYD_STEPS = 3  # the mixture's own iterations do the rest
