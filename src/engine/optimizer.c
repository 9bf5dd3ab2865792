#include "engine/optimizer.h"

#include <math.h>

#include "fedtrial/elementary.h"

static const ft_option adam_table[] = {
    FT_OPTION(ft_adam_options, beta1, FT_REAL, "0.9", "[0, 0.9999]",
              "decay of the gradients' mean"),
    FT_OPTION(ft_adam_options, beta2, FT_REAL, "0.999", "[0, 0.999999]",
              "decay of their mean square"),
    FT_OPTION(ft_adam_options, eps, FT_REAL, "1e-8", "[1e-15, 1]", "added to its root"),
    {0}};

static const ft_component sgd = {.name = "sgd", .summary = "with train.momentum, if that is set"};

static const ft_component adam = {.name = "adam",
                                  .summary = "its moments start at zero in each round",
                                  .paper = "Kingma and Ba, ICLR 2015",
                                  .options = adam_table,
                                  .options_size = sizeof(ft_adam_options)};

static const ft_component adamw = {.name = "adamw",
                                   .summary = "Adam whose weight decay bypasses the moments",
                                   .paper = "Loshchilov and Hutter, ICLR 2019",
                                   .options = adam_table,
                                   .options_size = sizeof(ft_adam_options)};

const ft_kind ft_optimizer_kind = {.name = "optimizer",
                                   .summary = "the value of train.optimizer",
                                   .components =
                                       (const ft_component *const[]){&sgd, &adam, &adamw, NULL},
                                   .fallback = "sgd",
                                   .is_single = true};

const ft_adam_options *ft_adam_of(const ft_choice *optimizer) {
    return optimizer->component->options == adam_table ? optimizer->options : NULL;
}

ft_adam ft_adam_step(const ft_choice *optimizer, int64_t step) {
    const ft_adam_options *options = optimizer->options;
    return (ft_adam){.beta1 = (float)options->beta1,
                     .beta2 = (float)options->beta2,
                     .eps = (float)options->eps,
                     .first_correction = (float)(1 - ft_pow(options->beta1, (double)step)),
                     .second_correction = (float)sqrt(1 - ft_pow(options->beta2, (double)step)),
                     .decouples_decay = ft_choice_is(optimizer, adamw.name)};
}

typedef struct {
    int64_t warmup;
} schedule_options;

typedef struct {
    ft_component component;
    // After the warm-up: the factor once `done` of the `left` rounds have been played.
    double (*factor)(const void *options, int64_t round, int64_t done, int64_t left);
} schedule_type;

typedef struct {
    ft_integers after;
    double factor;
} step_options;

static double step_factor(const void *chosen, int64_t round, int64_t done, int64_t left) {
    (void)done, (void)left;
    const step_options *options = chosen;
    double factor = 1;
    for (int64_t i = 0; i < options->after.count; i++)
        factor *= round > options->after.values[i] ? options->factor : 1;
    return factor;
}

static const ft_option step_table[] = {
    FT_OPTION(step_options, after, FT_INTEGERS, NULL, "[1, inf)",
              "the rounds after which the rate falls"),
    FT_OPTION(step_options, factor, FT_REAL, "0.1", "(0, 1]", "multiplies it each time"),
    {0}};

typedef struct {
    double floor;
} cosine_options;

// (1 + cos x) / 2 is the square of cos(x / 2), for which Taylor's series gives the same bits on
// every machine. Rounds that unlearning adds keep the last round's rate.
static double cosine_factor(const void *chosen, int64_t round, int64_t done, int64_t left) {
    (void)round;
    const double angle = M_PI / 2 * (double)FT_MIN(done, left - 1) / (double)left;
    double cosine = 1;
    for (int k = 24; k > 0; k -= 2)
        cosine = 1 - cosine * angle * angle / (k * (k - 1));
    const double floor = ((const cosine_options *)chosen)->floor;
    return floor + (1 - floor) * cosine * cosine;
}

static const ft_option cosine_table[] = {FT_OPTION(cosine_options, floor, FT_REAL, "0", "[0, 1]",
                                                   "the share of the rate that it falls to"),
                                         {0}};

static const schedule_type constant = {
    {.name = "constant", .summary = "the same rate in every round"}, NULL};

static const schedule_type step = {{.name = "step",
                                    .summary = "cuts the rate after given rounds",
                                    .options = step_table,
                                    .options_size = sizeof(step_options)},
                                   step_factor};

static const schedule_type cosine = {{.name = "cosine",
                                      .summary = "lowers the rate along half a cosine wave",
                                      .paper = "Loshchilov and Hutter, ICLR 2017",
                                      .options = cosine_table,
                                      .options_size = sizeof(cosine_options)},
                                     cosine_factor};

static const ft_option schedule_table[] = {FT_OPTION(schedule_options, warmup, FT_INTEGER, "0",
                                                     "[0, 999999]",
                                                     "rounds in which the rate first rises evenly"),
                                           {0}};

const ft_kind ft_schedule_kind = {
    .name = "schedule",
    .summary = "the value of train.schedule",
    .components = (const ft_component *const[]){&constant.component, &step.component,
                                                &cosine.component, NULL},
    .fallback = "constant",
    .common = schedule_table,
    .common_size = sizeof(schedule_options),
    .is_single = true};

double ft_schedule_factor(const ft_choice *schedule, int64_t round, int64_t rounds) {
    const int64_t warmup = ((const schedule_options *)schedule->common)->warmup;
    const schedule_type *type = (const schedule_type *)schedule->component;
    if (round <= warmup)
        return (double)round / (double)warmup;
    return type->factor ? type->factor(schedule->options, round, round - warmup - 1,
                                       FT_MAX(rounds - warmup, 1))
                        : 1;
}
