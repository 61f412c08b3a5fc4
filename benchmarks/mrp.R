# Classical MRP with lme4, for several surveys at once. Prints each survey's estimate in each area.
# Rscript mrp.R surveys.csv frame.csv
suppressMessages(library(lme4))
files <- commandArgs(TRUE)
surveys <- read.csv(files[1]); frame <- read.csv(files[2])
groups <- c("area", "gender", "educ", "race", "age_cat", "division")
numbers <- c("biden_vote_share", "homicide_rate")
for (name in numbers) {
  spread <- sd(frame[[name]])
  surveys[[name]] <- surveys[[name]] / spread; frame[[name]] <- frame[[name]] / spread
}
formula <- reformulate(c(numbers, paste0("(1|", groups, ")")), "y")
estimate <- function(survey) {
  model <- suppressMessages(suppressWarnings(glmer(formula, survey, binomial, nAGQ = 0)))
  cells <- predict(model, frame, type = "response", allow.new.levels = TRUE)
  totals <- rowsum(frame$count * cbind(1, cells), frame$area)
  data.frame(seed = survey$seed[1], area = rownames(totals), mrp = totals[, 2] / totals[, 1])
}
write.csv(do.call(rbind, lapply(split(surveys, surveys$seed), estimate)), row.names = FALSE)
