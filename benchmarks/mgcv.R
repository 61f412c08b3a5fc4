# The peer for panels. Prints the CPU seconds of a fit and of predictions at its rows.
# Rscript mgcv.R data.csv formula [family]
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], stringsAsFactors = TRUE)
data$unit <- factor(data$unit)
family <- if (all(data$y %in% c(0, 1))) binomial() else gaussian()
if (length(arguments) > 2) family <- eval(parse(text = arguments[3]))
fit <- function() suppressWarnings(bam(as.formula(arguments[2]), family, data, discrete = TRUE))
seconds <- function(job) sum(system.time(job)[1:2])

# A first run loads code, which matters only where a second is quick.
fitting <- seconds(model <- fit())
if (fitting < 5) fitting <- min(fitting, seconds(fit()))
predicting <- function(...) min(replicate(2, seconds(predict(model, data, ...))))
write.csv(data.frame(fit = fitting, predict = predicting(),
                     predict_with_error = predicting(se.fit = TRUE)), row.names = FALSE)
