# The peer: lme4's MRP, and a stack of lme4, glmnet, kknn, ranger and xgboost, on one thread.
# Rscript r_stack.R survey.csv frame.csv
# Columns: y, count, area, g_* (groups), o_* (ordered groups), n_* (area covariates), e_* (extras
# for neighbours and trees). Prints each area's two estimates, the stack's CPU seconds, and
# those of its predictions for the frame.
for (package in c("lme4", "glmnet", "kknn", "ranger", "xgboost"))
  suppressMessages(library(package, character.only = TRUE))
files <- commandArgs(TRUE)
survey <- read.csv(files[1]); frame <- read.csv(files[2])
set.seed(1)
named <- function(prefix) grep(paste0("^[", prefix, "]_"), names(survey), value = TRUE)
binary <- all(survey$y %in% c(0, 1))
all_rows <- rbind(survey[c("area", named("gone"))], frame[c("area", named("gone"))])
all_rows[named("n")] <- scale(all_rows[named("n")])
y <- c(survey$y, numeric(nrow(frame)))
respondents <- seq_len(nrow(survey))
indicators <- function(columns) do.call(cbind, lapply(all_rows[columns], function(v) model.matrix(~ 0 + factor(v))))
areas <- Matrix::sparse.model.matrix(~ 0 + factor(all_rows$area))
if (ncol(areas) <= 500) areas <- as.matrix(areas)
linear <- cbind(areas, cbind(indicators(named("go")), as.matrix(all_rows[named("n")])))
flexible <- unname(cbind(indicators(named("g")), as.matrix(all_rows[named("one")])))
table_of <- function(rows, train = rows)
  data.frame(flexible[rows, apply(flexible[train, ], 2, var) > 0], y = y[rows])
matrix_of <- function(rows) xgb.DMatrix(flexible[rows, ], label = y[rows], nthread = 1)
started <- proc.time()

jittered <- within(table_of(respondents), y <- y + rnorm(length(y), sd = 1e-9))
k <- train.kknn(y ~ ., jittered, kmax = 201)$best.parameters$k
boosting <- list(eta = 0.02, nthread = 1, objective = ifelse(binary, "binary:logistic", "reg:squarederror"))
history <- xgb.cv(boosting, matrix_of(respondents), 2500, 5, early_stopping_rounds = 20, verbose = FALSE)$evaluation_log
n_rounds <- which.min(history[[grep("test.*mean", names(history))]])

# Returns the five fitted learners as one function of the rows to predict.
fit_all <- function(train) suppressMessages({
  formula <- reformulate(c(named("n"), paste0("(1|", c("area", named("go")), ")")), "y")
  data <- cbind(all_rows, y)[train, ]
  multilevel <- if (binary) glmer(formula, data, binomial) else lmer(formula, data)
  lasso <- cv.glmnet(linear[train, ], y[train], family = ifelse(binary, "binomial", "gaussian"))
  forest <- ranger(y ~ ., table_of(train), num.threads = 1)
  booster <- xgb.train(boosting, matrix_of(train), n_rounds)
  function(test) cbind(
    predict(multilevel, all_rows[test, ], type = "response", allow.new.levels = TRUE),
    predict(lasso, linear[test, ], s = "lambda.min", type = "response"),
    fitted(kknn(y ~ ., table_of(train), table_of(test, train), k = k)),
    predict(forest, table_of(test, train), num.threads = 1)$predictions,
    predict(booster, matrix_of(test))
  )
})
held_out <- matrix(NA, nrow(survey), 5)
for (test in split(sample(respondents), respondents %% 5))
  held_out[test, ] <- fit_all(setdiff(respondents, test))(test)
loss <- function(raw) {
  p <- held_out %*% proportions(raw)
  if (binary) -sum(log(pmax(abs(1 - survey$y - p), 1e-9))) else sum((survey$y - p)^2) / var(survey$y)
}
weights <- proportions(nlminb(rep(1, 5), loss, lower = 1e-9)$par)
learners <- fit_all(respondents)
predict_seconds <- sum(system.time(cells <- learners(-respondents), gcFirst = FALSE)[1:2])
totals <- rowsum(frame$count * cbind(1, cells[, 1], cells %*% weights), frame$area)

seconds <- sum((proc.time() - started)[1:2])
write.csv(data.frame(area = rownames(totals), mrp = totals[, 2] / totals[, 1],
                     stack = totals[, 3] / totals[, 1], seconds, predict_seconds), row.names = FALSE)
