# The peer for panels. Prints the CPU seconds of a fit, of predictions at its rows, and of 100 draws
# and the outcome weights at its first 200.
# Rscript mgcv.R data.csv formula [family]
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
data$unit <- factor(data$unit)
family <- if (all(data$y %in% c(0, 1))) binomial() else gaussian()
if (length(arguments) > 2) family <- eval(parse(text = arguments[3]))
fit <- function() suppressWarnings(bam(as.formula(arguments[2]), family, data, discrete = TRUE))
seconds <- function(job) sum(system.time(job())[1:2])

# A first run loads code, which matters only where a second is quick.
fitting <- seconds(function() model <<- fit())
if (fitting < 5) fitting <- min(fitting, seconds(fit))
quick <- function(job) min(replicate(2, seconds(job)))
basis <- function(rows) predict(model, rows, type = "lpmatrix")
write.csv(data.frame(
  fit = fitting,
  predict = quick(function() predict(model, data)),
  predict_with_error = quick(function() predict(model, data, se.fit = TRUE)),
  draws = quick(function() tcrossprod(basis(head(data, 200)), rmvn(100, coef(model), model$Vp))),
  weights = quick(function() tcrossprod(basis(head(data, 200)) %*% model$Vp, basis(data)))
), row.names = FALSE)
