# Times one R package's fit for r_peers.py, which explains the files that they exchange.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
folder <- arguments[2]
sizes <- as.integer(arguments[3:6])
n <- sizes[1]
G <- sizes[4]
read_matrix <- function(name, width) {
  matrix(readBin(file.path(folder, name), "double", n * width), n, byrow = TRUE)
}
X <- read_matrix("X", sizes[2])
Y <- read_matrix("Y", sizes[3])
suppressPackageStartupMessages(library(package, character.only = TRUE))

if (package == "mclust") {
  joint <- cbind(X, Y)
  fit <- function() Mclust(joint, G, modelNames = "VVV", verbose = FALSE)
  labels_of <- function(result) result$classification
} else {
  # flexmix takes the responses to be independent given the predictors.
  responses <- lapply(seq_len(ncol(Y)), function(m) FLXMRglm(as.formula(sprintf("Y[, %d] ~ X", m))))
  model <- c(responses, FLXMCmvnorm(X ~ 1, diagonal = FALSE))
  data <- data.frame(X = I(X), Y = I(Y))
  fit <- function() flexmix(X ~ 1, data, k = G, model = model, control = list(minprior = 0))
  labels_of <- clusters
}

cat("ready\n")
flush(stdout())
times <- c()
# The rule of suite/measure.py: as many runs as fit in a second, and two unless the first is long.
while (sum(times) < 1 || (length(times) == 1 && times < 3)) {
  set.seed(0)
  began <- Sys.time()
  result <- fit()
  times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  if (is.null(result)) stop("no model could be fitted")
  writeBin(c(min(times), labels_of(result)), file.path(folder, "result"))
}
