// `game: honesty-sgd`: many rounds of SGD on f = h |theta|^2 / 2, in closed form. Noise that enters
// the mean gradient in round t reaches the final loss with the weight h w_t / 2, where
//     w_t = rate_t^2 prod_{u > t} (1 - rate_u h)^2.
#include <gsl/gsl_math.h>

#include "incentives/incentives.h"
#include "incentives/terms.h"

typedef struct {
    int64_t players, rounds;
    double curvature, variance, distance, lr, lr_inverse_decay, noise, penalty, lambda;
    ft_penalty_schedule schedule;
} options;

#define OPTION(...) FT_OPTION(options, __VA_ARGS__)

static const ft_option table[] = {
    OPTION(players, FT_INTEGER, "5", "[2, 1e9]", "N"),
    OPTION(rounds, FT_INTEGER, "20", "[1, 999999]", "T"),
    OPTION(curvature, FT_REAL, "1", "[1e-12, 1e12]", "h"),
    OPTION(variance, FT_REAL, "1", "[0, 1e12]", "of a gradient, summed over the coordinates"),
    OPTION(distance, FT_REAL, "1", "[0, 1e12]", "from the first model to the optimum"),
    OPTION(lr, FT_REAL, "0.5", "[1e-12, 1e12]", "the first round's rate"),
    OPTION(lr_inverse_decay, FT_REAL, "0.125", "[0, 1e12]", "as in train"),
    OPTION(noise, FT_REAL, "0", "[0, 1e9]", "alpha of player 1, who keeps a private copy"),
    OPTION(penalty, FT_REAL, "0", "[0, 1e12]", "C, of redistributed payments"),
    OPTION(schedule, FT_WORD, "constant", "constant|convex", "round t's price is C, or C w_t"),
    OPTION(lambda, FT_REAL, "0", "[0, 1e12]", "how much player 1 minds its own loss"),
    {0}};

typedef struct {
    double shrink;      // of the first model's squared distance
    double noise;       // the sum of w_t
    double price;       // the sum of the rounds' prices at C = 1
    double worst_ratio; // the largest of w_t over round t's price
} weights;

static weights weights_of(const options *chosen) {
    const bool is_convex = chosen->schedule == FT_CONVEX_SCHEDULE;
    weights total = {.shrink = 1};
    for (int64_t t = chosen->rounds; t >= 1; t--) {
        const double rate = chosen->lr / (1 + chosen->lr_inverse_decay * (double)(t - 1));
        const double w = rate * rate * total.shrink;
        total.noise += w;
        total.price += is_convex ? w : 1;
        total.worst_ratio = fmax(total.worst_ratio, is_convex ? 1 : w);
        total.shrink *= gsl_pow_2(1 - rate * chosen->curvature);
    }
    return total;
}

static ft_status solve(const ft_comm *comm, const ft_choice *choice, ft_solution *solution,
                       ft_error *error) {
    (void)comm;
    const options *chosen = choice->options;
    const double n = (double)chosen->players, h = chosen->curvature;
    const char *obstacle = ft_why_payments_fail(solution->arena, chosen->players);
    if (obstacle)
        return FT_REFUSE(error, "players", "%s", obstacle);
    if (chosen->lr * h > 2)
        return FT_REFUSE(error, "lr", "descent needs lr x curvature <= 2, not %g", chosen->lr * h);

    // For a unit of alpha^2: what a round of weight 1 adds to a rival's loss, and to the attacker's
    // net deviation.
    const double harm = h / 2 / (n * n), charge = (n - 2) / n, attack = gsl_pow_2(chosen->noise);
    const weights w = weights_of(chosen);
    const double own =
        h / 2 * (gsl_pow_2(chosen->distance) * w.shrink + w.noise * chosen->variance / n);
    const double rival = own + attack * harm * w.noise;
    const double payment = chosen->penalty * attack * charge * w.price;
    ft_solution_add(solution, "own_loss", own, "player 1's, and everyone's when all are honest");
    ft_solution_add(solution, "rival_loss", rival, "a rival's expected final loss");
    ft_solution_add(solution, "payment", payment, "what player 1 pays in all");
    ft_solution_add(solution, "reward", rival - chosen->lambda * own - payment,
                    "rival_loss - lambda own_loss - payment");
    ft_solution_add(solution, "break_even_penalty", harm * w.noise / (charge * w.price),
                    "above this C, an attack that is the same in every round loses");
    ft_solution_add(solution, "payment_threshold", harm * w.worst_ratio / charge,
                    "above this C, an attack loses in whichever round it comes");
    return FT_OK;
}

const ft_game ft_honesty_sgd_game = {
    .component = {.name = "honesty-sgd",
                  .summary = "the same competitors, over many rounds of SGD on a quadratic",
                  .paper = FT_HONESTY_PAPER,
                  .options = table,
                  .options_size = sizeof(options)},
    .solve = solve};
