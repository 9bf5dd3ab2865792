// Forgetting, utility, fairness and cost in one table, beside the references and the noise floor.
#include <math.h>
#include <string.h>

#include "report/sections.h"
#include "unlearning/verdict.h"

typedef enum { ARM, ORIGINAL, RETRAINED, NOISE, ROW_KINDS } row_kind;

static const char *const LABELS[ROW_KINDS] = {"", "(original)", "(retrained)", "(noise floor)"};

// For each kind of row, the suffix that turns a column's name into the stored column to show, or
// NULL for an empty cell. U-LiRA's attack is fitted to one arm's shadow models, so its AUC on the
// retrained model differs by arm, and gets a column (CONTROL) in place of a row.
typedef const char *const suffixes[ROW_KINDS];
static suffixes LEVEL = {"", "_original", "_retrained", "_noise"},
                CHANGE = {[ARM] = "_retrained", [NOISE] = "_noise"}, ATTACK = {"", "_original"},
                CONTROL = {"_retrained"}, THEN = {"_then", "_original", "_then_retrained"};

typedef struct {
    const char *name, *heading;
    bool percent, has_deviation;
    int decimals;
    const char *const *suffixes;
    const char *meaning;
} column;

// Runs of fedtrial 0.1.0 have only the second, which counts the leaver.
static const column RETAINED = {"retained_accuracy",
                                "retained",
                                true,
                                false,
                                2,
                                LEVEL,
                                "retained: pooled accuracy of the clients who stay."},
                    TEST = {"accuracy",
                            "test",
                            true,
                            false,
                            2,
                            LEVEL,
                            "test: pooled accuracy of all clients, the leaver too."};

static const column BEFORE_GROUPS[] = {
    {"forget_accuracy", "forgotten", true, true, 2, LEVEL,
     "forgotten: accuracy on the rows that left."},
    {"lost_class_accuracy", "class", true, true, 2, LEVEL,
     "class: accuracy on the test rows of a class that left."},
    {"backdoor_success", "backdoor", true, true, 2, LEVEL,
     "backdoor: how often its trigger works."},
    {"backdoor_1.success", "backdoor 1", true, true, 2, LEVEL,
     "backdoor 1, 2: each one of the list; backdoor is their mean."},
    {"backdoor_2.success", "backdoor 2", true, true, 2, LEVEL, NULL},
    {"backdoor_3.success", "backdoor 3", true, true, 2, LEVEL, NULL},
    {"backdoor_4.success", "backdoor 4", true, true, 2, LEVEL, NULL},
    {"deployed_backdoor_success", "deployed", true, true, 2, LEVEL,
     "deployed: how often the trigger works on the models that the clients deploy."},
    {"membership_auc", "membership", false, true, 3, LEVEL,
     "membership: the AUC of an attack that tells the rows that left from test rows. Compare it "
     "with the retrained model's, which never saw either, and not with 0.5."},
    {"lira_auc", "U-LiRA", false, true, 3, ATTACK,
     "U-LiRA: the AUC of such an attack with shadow models."},
    {"lira_auc", "control", false, false, 3, CONTROL,
     "control: the arm's U-LiRA attack on the retrained model."},
    {"worst_drop", "worst drop", true, true, 2, CHANGE,
     "worst drop: the most points that a client who stays loses against the retrained model."},
    {"harmed", "worse off", true, false, 1, CHANGE,
     "worse off: the percent of those who stay that lose any against the retrained model."},
};

static const column COST = {"cost",
                            "cost",
                            false,
                            false,
                            2,
                            LEVEL,
                            "cost: gradients over retraining's, up to the departure."};

// For one request of a list.
static const column OF_REQUEST[] = {
    {"forget_accuracy", "forgotten then", true, true, 2, THEN,
     "then: in a run that serves no later request, beside a retraining without all that had left "
     "by then."},
    {"forget_accuracy", "forgotten", true, true, 2, LEVEL, NULL},
    {"backdoor_success", "backdoor then", true, true, 2, THEN, NULL},
    {"backdoor_success", "backdoor", true, true, 2, LEVEL,
     "backdoor, for one request: how often its rows' trigger works on the models that the clients "
     "deploy."},
    {"membership_auc", "membership then", false, true, 3, THEN, NULL},
    {"membership_auc", "membership", false, true, 3, LEVEL, NULL},
};

typedef struct {
    const ft_arm_result *arm;
    row_kind kind;
} row;

typedef struct {
    ft_document *document;
    ft_arena *arena;
    row *rows;
    ft_table table;
    const char *partial; // the headings of the columns that lack seeds
} audit_table;

// Clears `whole` when the cell lacks some of the seeds on which its arm is done.
static const char *cell_of(const audit_table *audit, row line, const column *shown, bool *whole) {
    const char *suffix = shown->suffixes[line.kind];
    if (!suffix)
        return NULL;
    const ft_moments all =
        ft_over_seeds(line.arm, ft_format(audit->arena, "%s%s", shown->name, suffix));
    if (all.n == 0)
        return NULL;
    *whole &= all.n == line.arm->done;
    const ft_measure format = {.percent = shown->percent, .decimals = shown->decimals};
    return shown->has_deviation ? ft_moments_text(audit->arena, &format, all)
                                : ft_number_text(audit->arena, &format, all.mean, false);
}

static void add_column(audit_table *audit, const column *shown) {
    if (ft_table_find(&audit->table, shown->heading))
        return;
    const char **cells = FT_NEW(audit->arena, const char *, audit->table.rows);
    bool any = false, whole = true;
    for (int64_t i = 0; i < audit->table.rows; i++) {
        const char *cell = cell_of(audit, audit->rows[i], shown, &whole);
        any |= cell != NULL;
        cells[i] = cell ? cell : "-";
    }
    if (any) {
        ft_table_add(&audit->table, (ft_column){shown->heading, FT_STRING, .texts = cells});
        if (shown->meaning)
            ft_explain(audit->document, shown->meaning);
    }
    if (!whole)
        audit->partial = ft_extend(audit->arena, audit->partial, ", ", shown->heading);
}

static bool share_references(const ft_arm_result *a, const ft_arm_result *b) {
    static const char *const compared[] = {"distance_noise",           "forget_rows",
                                           "accuracy_original",        "accuracy_retrained",
                                           "forget_accuracy_original", "forget_accuracy_retrained",
                                           "membership_auc_original",  "membership_auc_retrained",
                                           "lira_auc_original"};
    for (int seed = 0; seed < a->seeds; seed++)
        for (int i = 0; i < FT_COUNT(compared); i++)
            if (fabs(ft_stored_metric(a->runs[seed], compared[i]) -
                     ft_stored_metric(b->runs[seed], compared[i])) > 0)
                return false;
    return true;
}

// Neighbouring arms with the same original and retrained models form a group. The rows of those
// references follow the group, with the values of its arm that is done on the most seeds.
static void list_rows(audit_table *audit, const ft_setting_result *setting) {
    const ft_arm_result *most_complete = NULL;
    for (const ft_arm_result *arm = setting->arms; arm <= setting->arms + setting->arm_count;
         arm++) {
        const bool ends = arm == setting->arms + setting->arm_count;
        if (!ends && !ft_summary_with(arm, "forget_rows"))
            continue;
        if (most_complete && (ends || !share_references(arm, most_complete))) {
            for (row_kind kind = ORIGINAL; kind < ROW_KINDS; kind++)
                audit->rows[audit->table.rows++] = (row){most_complete, kind};
            most_complete = NULL;
        }
        if (ends)
            break;
        audit->rows[audit->table.rows++] = (row){arm, ARM};
        most_complete = most_complete && most_complete->done >= arm->done ? most_complete : arm;
    }
}

static void add_group_columns(audit_table *audit, const ft_table *summary) {
    for (int c = 0; c < summary->count; c++) {
        const char *name = summary->columns[c].name, *dot = strrchr(name, '.');
        if (dot && (strcmp(dot, ".parity_gap") == 0 || strcmp(dot, ".odds_gap") == 0))
            add_column(audit, &(column){name,
                                        ft_format(audit->arena, "%.*s %.*s", (int)(dot - name),
                                                  name, (int)strcspn(dot + 1, "_"), dot + 1),
                                        true, false, 2, LEVEL,
                                        "parity, odds: gaps between groups, in points."});
    }
}

static bool has_request(const audit_table *audit, int number) {
    for (int64_t i = 0; i < audit->table.rows; i++)
        if (ft_request_prefix(audit->arena, audit->rows[i].arm, number))
            return true;
    return false;
}

// A table for each request of a list, with the rows of the table for all.
static void print_requests(const audit_table *all) {
    for (int number = 1; has_request(all, number); number++) {
        audit_table own = *all;
        own.table = (ft_table){.arena = all->arena, .rows = all->table.rows};
        ft_table_add(&own.table, all->table.columns[0]);
        for (int c = 0; c < FT_COUNT(OF_REQUEST); c++) {
            column shown = OF_REQUEST[c];
            shown.name = ft_format(all->arena, "request_%d.%s", number, shown.name);
            if (shown.suffixes != THEN || has_request(all, number + 1))
                add_column(&own, &shown);
        }
        const char *name = ft_request_name(all->arena, all->rows[0].arm, number);
        for (int64_t i = 1; i < all->table.rows; i++) // arms may let different clients leave
            if (strcmp(name, ft_request_name(all->arena, all->rows[i].arm, number)) != 0)
                name = ft_format(all->arena, "request %d", number);
        ft_show_table(all->document,
                      ft_format(all->arena, "The rows of %s, after all the requests", name),
                      own.table);
    }
}

static void print_setting(ft_document *document, const ft_analysis *analysis,
                          const ft_setting_result *setting) {
    (void)analysis;
    ft_arena *arena = document->arena;
    audit_table audit = {.document = document,
                         .arena = arena,
                         .rows = FT_NEW(arena, row, ROW_KINDS * setting->arm_count),
                         .table.arena = arena};
    list_rows(&audit, setting);
    if (audit.table.rows == 0)
        return;
    const char **labels = ft_table_add_texts(&audit.table, "arm");
    for (int64_t i = 0; i < audit.table.rows; i++)
        labels[i] =
            audit.rows[i].kind == ARM ? audit.rows[i].arm->name : LABELS[audit.rows[i].kind];
    add_column(&audit, setting->judged.leaves_some_out ? &RETAINED : &TEST);
    for (int c = 0; c < FT_COUNT(BEFORE_GROUPS); c++)
        add_column(&audit, &BEFORE_GROUPS[c]);
    for (const row *line = audit.rows; line < audit.rows + audit.table.rows; line++)
        add_group_columns(&audit, ft_summary_with(line->arm, "forget_rows"));
    add_column(&audit, &COST);
    ft_show_table(document,
                  "Unlearning, with accuracies in percent, mean (standard deviation) over seeds",
                  audit.table);
    ft_explain(document,
               "noise floor: the gap between two retrainings that differ in batch order.");
    if (audit.partial)
        FT_SAY(document, FT_BLOCK_NOTE,
               "Over fewer seeds, since a reference diverged or there were no rows to judge: %s.",
               audit.partial);
    print_requests(&audit);
}

// The references' values, where all the table's rows share them.
static const char *paper_note(ft_arena *arena, const ft_analysis *analysis,
                              const ft_measure *measure) {
    const char *original = ft_format(arena, "%s_original", measure->column),
               *retrained = ft_format(arena, "%s_retrained", measure->column);
    const double before = ft_over_seeds(analysis->cells, original).mean,
                 aim = ft_over_seeds(analysis->cells, retrained).mean;
    if (!measure->is_unranked || isnan(aim))
        return "";
    for (int a = 1; a < analysis->cell_count; a++)
        if (ft_over_seeds(&analysis->cells[a], original).mean != before ||
            ft_over_seeds(&analysis->cells[a], retrained).mean != aim)
            return ft_format(arena, " %s is not ranked: the aim is the retrained model's value.",
                             measure->label);
    return ft_format(arena,
                     " %s is not ranked: it is %s in the original model, and the aim is the "
                     "retrained model's %s.",
                     measure->label, ft_number_text(arena, measure, before, false),
                     ft_number_text(arena, measure, aim, false));
}

static const ft_measure MEASURES[] = {
    {"forget_accuracy", "Accuracy on forgotten rows", "forgotten", FT_COMPARED, true, 2, true,
     .is_unranked = true},
    {"membership_auc", "Membership AUC", "AUC", FT_COMPARED, false, 3, true, .is_unranked = true},
    {"worst_drop_retrained", "Worst drop", "worst drop", FT_COMPARED, true, 2,
     .lower_is_better = true},
    {"cost", "Cost", "cost", FT_COMPARED, false, 2, .lower_is_better = true},
    {"retained_accuracy", "Retained clients' pooled accuracy", "pooled", FT_COMPARED, true,
     .decimals = 2},
    {"retained_client_mean", "Retained clients' mean accuracy", "mean", FT_COMPARED, true,
     .decimals = 2},
    {"retained_client_tail", "Retained clients' tail accuracy", "tail", FT_COMPARED, true,
     .decimals = 2},
    {"retained_client_worst", "Retained clients' worst accuracy", "worst", FT_COMPARED, true,
     .decimals = 2},
    {"deployed_backdoor_success", "Backdoor success in deployed models", .percent = true,
     .decimals = 2},
    {".forget_accuracy", "Accuracy on forgotten rows", .percent = true, .decimals = 2,
     .is_unranked = true},
    {".backdoor_success", "Backdoor success", .percent = true, .decimals = 2, .is_unranked = true},
    {".membership_auc", "Membership AUC", .decimals = 3, .is_unranked = true},
    {".success", "Success", .percent = true, .decimals = 2, .is_unranked = true},
    {"lost_class_accuracy", "Accuracy on lost classes", .percent = true, .decimals = 2},
    {"lira_auc", "U-LiRA AUC", .decimals = 3},
    {"lira_auc_retrained", "U-LiRA AUC of the retrained model", .decimals = 3},
    {"worst_drop_noise", "Worst drop", .percent = true, .decimals = 2},
    {"harmed_retrained", "Clients worse off than under retraining", .percent = true, .decimals = 1},
    {"mean_change_retrained", "Mean change from the retrained model", .percent = true,
     .decimals = 2},
    {"worst_drop_original", "Worst drop from the original model", .percent = true, .decimals = 2,
     .lower_is_better = true},
    {"harmed_original", "Clients worse off than under the original model", .percent = true,
     .decimals = 1},
    {"mean_change_original", "Mean change from the original model", .percent = true, .decimals = 2},
    {".parity_gap", "Parity gap", .percent = true, .decimals = 2, .lower_is_better = true},
    {".odds_gap", "Odds gap", .percent = true, .decimals = 2, .lower_is_better = true},
    {0},
};

const ft_report_part ft_unlearning_report = {
    .marker = "unlearn_seconds",
    .measures = MEASURES,
    .judge = ft_judge_by_stayers,
    .caution = ft_caution_of_unlearning,
    .verdict = ft_forgetting_verdict,
    .paper_metrics = "forget_accuracy,cost",
    .paper_note = paper_note,
    .print_setting = print_setting,
};
