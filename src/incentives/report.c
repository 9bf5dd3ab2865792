// Whether attacking pays, and from which penalty it does not.
#include <math.h>
#include <string.h>

#include "incentives/curves.h"
#include "report/part.h"

enum { MAX_PRICES = 5 };

typedef struct {
    ft_document *document;
    ft_arena *arena;
    const ft_curve *curve;
} page;

static const char *number(ft_arena *arena, const char *format, double value) {
    return isnan(value) ? "-" : isinf(value) ? "none" : ft_format(arena, format, value + 0.0);
}

static const char *with_interval(ft_arena *arena, const char *format, ft_bounded x) {
    if (isnan(x.low) || isinf(x.low))
        return number(arena, format, x.value);
    return ft_format(arena, "%s [%s, %s]", number(arena, format, x.value),
                     number(arena, format, x.low), number(arena, format, x.high));
}

static double mean_of(const ft_point *point, const char *column) {
    return point->diverged ? NAN : ft_over_seeds(point->arm, column).mean;
}

static const char *place_of(ft_arena *arena, const ft_point *point) {
    const char *setting = point->setting->name;
    return ft_format(arena, "%s%s%s", setting, *setting ? ", " : "", point->arm->name);
}

static void add_title(const page *at) {
    const ft_table *summary = at->curve->points->summary;
    const double attackers = *ft_table_reals(summary, "attackers");
    FT_SAY(at->document, FT_BLOCK_HEADING, "Does %s pay %s under the %s?",
           *ft_table_texts(summary, "attack_name"),
           attackers > 1 ? ft_format(at->arena, "a coalition of %.0f", attackers) : "one attacker",
           *ft_table_texts(summary, "aggregate_name"));
    const double lambda = *ft_table_reals(summary, "attack_lambda");
    FT_SAY(at->document, FT_BLOCK_PARAGRAPH,
           "From %s. The gain is the rise, over honesty, in the rivals' test loss%s, with its 95%% "
           "interval.%s",
           place_of(at->arena, at->curve->points),
           lambda > 0 ? ft_format(at->arena, " less %g times the attacker's own", lambda) : "",
           at->curve->is_priced ? " The charge is the rise in what one attacker pays at C = 1."
                                : "");
}

static ft_table point_table(const page *at) {
    ft_table table = {.arena = at->arena, .rows = at->curve->count};
    const bool is_priced = at->curve->is_priced;
    const char **labels = ft_table_add_texts(&table, is_priced ? "strength" : "C, strength");
    for (int i = 0; i < table.rows; i++) {
        const ft_point *point = &at->curve->points[i];
        labels[i] = is_priced ? ft_format(at->arena, "%g", point->strength)
                              : ft_format(at->arena, "%g, %g", point->penalty, point->strength);
    }
    return table;
}

static void add_means(const page *at, ft_table *table, const char *heading, const char *column) {
    const char **cells = ft_table_add_texts(table, heading);
    for (int i = 0; i < table->rows; i++)
        cells[i] = number(at->arena, "%#.4g", mean_of(&at->curve->points[i], column));
}

static void add_gains(const page *at) {
    const ft_curve *curve = at->curve;
    ft_table table = point_table(at);
    add_means(at, &table, "rivals' loss", "rival_loss");
    if (*ft_table_reals(curve->points->summary, "attack_lambda") > 0)
        add_means(at, &table, "own loss", "attacker_loss");
    const char **gains = ft_table_add_texts(&table, "gain");
    const char **charges = curve->is_priced ? ft_table_add_texts(&table, "charge") : NULL;
    const char **prices = curve->is_priced ? ft_table_add_texts(&table, "break-even C") : NULL;
    for (int i = 0; i < table.rows; i++) {
        const ft_temptation *temptation = &curve->points[i].temptation;
        const bool known = temptation->n > 0;
        gains[i] = known ? with_interval(at->arena, "%+.3g", ft_reward_gain(temptation, 0, 1))
                   : curve->points[i].diverged ? "diverged"
                                               : "-";
        if (!charges || !prices)
            continue;
        charges[i] = number(at->arena, "%.3g", known ? temptation->charge : NAN);
        prices[i] = number(at->arena, "%.3g", known ? ft_break_even(temptation, 1).value : NAN);
    }
    ft_document_add(at->document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
}

// 0, the powers of ten around the smallest C that works, and the study's own.
static int choose_prices(const ft_curve *curve, double smallest, double *prices) {
    int count = 1;
    prices[0] = 0;
    for (int i = -1; i <= 1 && smallest > 0 && isfinite(smallest); i++)
        prices[count++] = pow(10, floor(log10(smallest)) + i);
    int place = 0;
    while (place < count && prices[place] < curve->penalty * (1 - 1e-9))
        place++;
    if (place < count && prices[place] <= curve->penalty * (1 + 1e-9))
        return count;
    memmove(prices + place + 1, prices + place, (size_t)(count - place) * sizeof *prices);
    prices[place] = curve->penalty;
    return count + 1;
}

static void add_rewards(const page *at, double smallest) {
    double prices[MAX_PRICES];
    const int count = choose_prices(at->curve, smallest, prices);
    if (count == 1)
        return;
    ft_table table = point_table(at);
    for (const double *price = prices; price < prices + count; price++) {
        const char **cells = ft_table_add_texts(&table, ft_format(at->arena, "C = %g", *price));
        double most = 0;
        int best = 0;
        for (int i = 0; i < table.rows; i++) {
            const ft_temptation *temptation = &at->curve->points[i].temptation;
            const double gain = ft_reward_gain(temptation, *price, 1).value;
            cells[i] = number(at->arena, "%+.3g ", i == 0 || temptation->n > 0 ? gain : NAN);
            if (gain > most)
                most = gain, best = i;
        }
        cells[best] = ft_format(at->arena, "%+.3g*", most);
    }
    FT_SAY(at->document, FT_BLOCK_PARAGRAPH,
           "An attacker's reward less an honest player's, where * marks the best strength:");
    ft_document_add(at->document, (ft_block){.type = FT_BLOCK_TABLE, .table = table});
}

static bool weakest_sets(const ft_curve *curve, double smallest) {
    return curve->is_priced && smallest > 0 &&
           ft_break_even(&curve->points[1].temptation, 1).value == smallest;
}

static void say_smallest(const page *at, ft_bounded smallest) {
    const char *tried = at->curve->is_priced ? "" : " tried";
    if (isinf(smallest.value))
        FT_SAY(at->document, FT_BLOCK_NOTE, "No C%s makes honesty win%s.%s", tried,
               at->curve->is_priced ? ": an attack gains, and is charged no more than honesty" : "",
               isfinite(smallest.low)
                   ? ft_format(at->arena,
                               " The 95%% interval for the smallest that would starts at %.3g.",
                               smallest.low)
                   : "");
    else
        FT_SAY(at->document, FT_BLOCK_NOTE,
               "The smallest C%s at which honesty beats these strengths is %s%s.%s", tried,
               with_interval(at->arena, "%.3g", smallest),
               isnan(smallest.low) ? "" : " (95% interval over seeds)",
               weakest_sets(at->curve, smallest.value)
                   ? " The weakest attack sets it, so a weaker one may need more."
                   : "");
}

static void say_honest_payments(const page *at, double smallest) {
    const ft_point *honest = at->curve->points, *fiercest = honest + at->curve->count - 1;
    const double price = at->curve->penalty > 0 ? at->curve->penalty : smallest;
    if (price == 0 || !isfinite(price))
        return;
    while (fiercest->temptation.n == 0)
        fiercest--;
    const double spread = mean_of(honest, "honest_charge_std");
    const double mean = mean_of(honest, "honest_charge_mean");
    const double attacked = mean_of(fiercest, "honest_charge_mean");
    FT_SAY(at->document, FT_BLOCK_NOTE,
           "At C = %.3g, when all are honest, a client pays %.3g on average, with a standard "
           "deviation of %.3g, and the one who pays most pays %.3g.%s",
           price, fabs(mean) < 1e-9 * spread ? 0 : price * mean, price * spread,
           price * mean_of(honest, "honest_charge_max"),
           isnan(attacked) ? ""
                           : ft_format(at->arena, " At strength %g, an honest client %s %.3g.",
                                       fiercest->strength, attacked < 0 ? "receives" : "pays",
                                       price * fabs(attacked)));
}

static void say_self_harm(const page *at) {
    const ft_point *point = at->curve->points + 1;
    if (mean_of(point, "attack_lambda") > 0 && mean_of(point, "private_copy") == 0)
        FT_SAY(at->document, FT_BLOCK_NOTE,
               "The attacker deploys the model that it poisoned, and minds its loss, so it gains "
               "less than one who strips its own attack. attack.private_copy gives that player.");
}

static void say_gaps(const page *at) {
    for (const ft_point *point = at->curve->points; point < at->curve->points + at->curve->count;
         point++) {
        const char *place = place_of(at->arena, point);
        if (!point->honest)
            FT_SAY(at->document, FT_BLOCK_NOTE,
                   "%s is not judged: no finished arm differs from it only by a strength of 0.",
                   place);
        else if (point->diverged && point != point->honest)
            FT_SAY(at->document, FT_BLOCK_NOTE,
                   "%s is not judged: it or the honest arm diverged on %d seed%s, where reward has "
                   "no value.",
                   place, point->diverged, ft_plural(point->diverged));
        else if (point != point->honest && point->temptation.n == 0)
            FT_SAY(at->document, FT_BLOCK_NOTE,
                   "%s is not judged: on no seed do both it and the honest arm have a reward.",
                   place);
    }
}

// A curve may cross settings, so the curves come at the end of the report.
static void print_study(ft_document *document, const ft_analysis *analysis) {
    int count = 0;
    const ft_curve *curves = ft_find_curves(document->arena, analysis, &count);
    for (const ft_curve *curve = curves; curve < curves + count; curve++) {
        if (curve->count < 2)
            continue;
        const page at = {document, document->arena, curve};
        const ft_bounded smallest = ft_smallest_penalty(curve);
        const bool is_judged = !isnan(smallest.value);
        add_title(&at);
        add_gains(&at);
        if (is_judged && curve->is_priced)
            add_rewards(&at, smallest.value);
        if (is_judged)
            say_smallest(&at, smallest);
        if (is_judged && curve->is_priced)
            say_honest_payments(&at, smallest.value);
        if (curve->is_priced)
            say_self_harm(&at);
        say_gaps(&at);
    }
}

static const ft_measure MEASURES[] = {
    {"rival_loss", .label = "Rivals' loss"},
    {"attacker_loss", .label = "Attacker's loss"},
    {"attacker_charge", .label = "Attacker's charge"},
    {"attacker_reward", .label = "Attacker's reward"},
    {0},
};

const ft_report_part ft_incentives_report = {
    .marker = "attackers", .measures = MEASURES, .print_study = print_study};
