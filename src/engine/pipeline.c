#include "engine/pipeline.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Each completes "X cannot go with Y, which ...".
static const struct {
    ft_fact fact;
    const char *words;
} FACTS[] = {
    {FT_READS_RECORDS, "reads records otherwise than through gradients"},
    {FT_TRAINS_TWICE, "trains a client twice in a round"},
    {FT_ALTERS_MESSAGES, "alters the clients' messages"},
    {FT_ALTERS_MEAN, "does not simply add the mean of the messages to the model"},
    {FT_SENDS_NOTHING, "sends no messages"},
    {FT_NO_GLOBAL_MODEL, "has no whole model that clients share"},
    {FT_KEEPS_CLIENT_STATE, "keeps state on each client"},
    {FT_KEEPS_CLIENT_DATA, "keeps clients' data in the server's state, and has no `forget` hook"},
    {FT_READS_LEAVERS, "trains on rows after they have left"},
    {FT_ADDS_PRIVACY, "is private"},
    {FT_ADAPTIVE_STEPS, "scales each coordinate of a step"},
    {FT_COUPLES_ROWS, "makes a row's gradient depend on the rest of its batch, as BatchNorm does"},
    {FT_SHARES_BUFFERS, "sends BatchNorm's statistics to the server"},
    {FT_PICKS_COHORT, "chooses for itself who trains"},
    {FT_LOSES_MESSAGES, "loses some clients' messages"},
    {FT_COMPRESSES, "compresses the messages"},
    {FT_SEES_COHORT, "lets the server see more of a round than the mean message"},
    {FT_TRAINS_SERVER, "trains the server on a clean copy of clients' rows"},
};

void ft_fail_with(const ft_round *round, ft_status status, const ft_error *error) {
    ft_pipeline *pipeline = ft_pipeline_of(round);
    if (pipeline->status != FT_OK || status == FT_OK)
        return;
    pipeline->error = *error;
    pipeline->status =
        pipeline->is_open ? ft_blame(status, pipeline->subject.choice, &pipeline->error) : status;
}

void ft_fail(const ft_round *round, const char *format, ...) {
    ft_pipeline *pipeline = ft_pipeline_of(round);
    char hook[256], cause[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    ft_name_hook(hook, sizeof hook);
    ft_error error;
    const ft_status status = pipeline->is_open ? FT_FAIL(&error, FT_BAD_INPUT, "%s", cause)
                                               : FT_FAIL(&error, FT_FAILED, "%s: %s", hook, cause);
    ft_fail_with(round, status, &error);
}

ft_status ft_pipeline_status(const ft_pipeline *pipeline, const ft_comm *comm, ft_error *error) {
    if (pipeline->status != FT_OK)
        *error = pipeline->error;
    return ft_comm_agree(comm, pipeline->status, error);
}

// Copies a struct from a plug-in, which may have been built with an earlier, shorter form of it.
static bool copy_versioned_struct(ft_round *round, void *own, size_t size, const void *given,
                                  const char *macro) {
    const size_t given_size = *(const size_t *)given;
    if (!ft_pipeline_of(round)->is_open)
        ft_fail(round, "only a `declare` hook may declare");
    else if (given_size == 0 || given_size > size)
        ft_fail(round, "a struct was not made with this release's %s", macro);
    else
        return memcpy(memset(own, 0, size), given, given_size);
    return false;
}

void ft_declare_for(ft_round *round, const ft_choice *choice, const char *option) {
    ft_pipeline_of(round)->subject = (ft_fact_claim){.choice = choice, .option = option};
}

void ft_add_stage(ft_round *round, const ft_choice *choice, const ft_stage *stage, void *context) {
    ft_pipeline *pipeline = ft_pipeline_of(round);
    ft_added_stage added = {.context = context, .choice = choice};
    ft_declare_for(round, choice, NULL);
    if (!stage ||
        !copy_versioned_struct(round, &added.hooks, sizeof added.hooks, stage, "FT_STAGE"))
        return;
    FT_APPEND(pipeline->declaration.arena, pipeline->stages, pipeline->count, added);
    pipeline->deploys |= added.hooks.deploy != NULL;
    pipeline->wraps_gradients |= added.hooks.gradient != NULL;
    if (added.hooks.weigh || added.hooks.aggregate ||
        ((added.hooks.select || added.hooks.observe) && choice == pipeline->stages[0].choice))
        ft_declare_facts(round, FT_SEES_COHORT);
    if (added.hooks.declare)
        FT_CALL_HOOK(choice, "declare", NULL, added.hooks.declare(context, round));
}

void ft_declare_slot(ft_round *round, const ft_slot *slot) {
    ft_pipeline *pipeline = ft_pipeline_of(round);
    ft_slots *slots = &pipeline->slots;
    ft_slot own;
    ft_error error;
    if (!copy_versioned_struct(round, &own, sizeof own, slot, "FT_SLOT"))
        return;
    const ft_status status =
        ft_slots_add(pipeline->declaration.arena, slots, &own, round->clients, &error);
    ft_fail_with(round, status, &error);
    if (own.owner == FT_MESSAGE_SLOT)
        ft_declare_facts(round, FT_SEES_COHORT);
    if (status == FT_OK)
        slots->items[slots->count - 1].of_method =
            pipeline->subject.choice == pipeline->stages[0].choice;
}

ft_placed_slot *ft_pipeline_slot(const ft_round *round, const char *name, ft_owner owner,
                                 ft_owner other) {
    static const char *const owners[] = {"server or scratch", "client", "message"};
    ft_placed_slot *slot = ft_slots_find(&ft_pipeline_of(round)->slots, name);
    if (slot && (slot->declared.owner == owner || slot->declared.owner == other))
        return slot;
    ft_fail(round, "no %s slot '%.60s' was declared", owners[owner], name);
    return NULL;
}

void *ft_slot_values(const ft_round *round, const char *name) {
    const ft_placed_slot *slot = ft_pipeline_slot(round, name, FT_SERVER_SLOT, FT_SCRATCH_SLOT);
    return slot ? slot->values : NULL;
}

void ft_score_slot(ft_round *round, const char *name) {
    const ft_placed_slot *slot = ft_pipeline_slot(round, name, FT_SERVER_SLOT, FT_SERVER_SLOT);
    if (!ft_pipeline_of(round)->is_open)
        ft_fail(round, "only a `declare` hook may declare");
    else if (slot && (!slot->declared.tensors || slot->stride != round->size))
        ft_fail(round, "the slot '%.60s' does not hold a whole model", name);
    else if (slot)
        ft_pipeline_of(round)->scored = slot->values;
}

const float *ft_scored_global(const ft_round *round) {
    const float *scored = ft_pipeline_of(round)->scored;
    return scored ? scored : round->global;
}

static void add_claim(ft_round *round, unsigned facts, const char *reason) {
    ft_pipeline *pipeline = ft_pipeline_of(round);
    if (!pipeline->is_open) {
        ft_fail(round, "only a `declare` hook may declare");
        return;
    }
    const ft_fact_claim claim = {pipeline->subject.choice, pipeline->subject.option, facts, reason};
    FT_APPEND(pipeline->declaration.arena, pipeline->claims, pipeline->claim_count, claim);
    pipeline->facts |= reason ? 0 : facts;
}

void ft_declare_facts(ft_round *round, unsigned facts) {
    add_claim(round, facts, NULL);
}

void ft_forbid_facts(ft_round *round, unsigned facts, const char *reason) {
    add_claim(round, facts, reason ? reason : "they are unsound together");
}

unsigned ft_declared_facts(const ft_round *round) {
    return ft_pipeline_of(round)->facts;
}

void *ft_suite_context(const ft_round *round, const char *name) {
    const ft_pipeline *pipeline = ft_pipeline_of(round);
    const ft_suite *const *suites = pipeline->declaration.setup.recipe->suites;
    for (int i = 0; suites[i]; i++)
        if (strcmp(suites[i]->name, name) == 0)
            return pipeline->contexts[i];
    return NULL;
}

static const char *name_of(const ft_fact_claim *claim) {
    const ft_component *component = claim->choice->component;
    return claim->option ? claim->option : component ? component->name : claim->choice->kind->name;
}

static ft_status check_pair(const ft_fact_claim *forbids, const ft_fact_claim *does,
                            ft_error *error) {
    if (!forbids->reason || does->reason ||
        (forbids->choice == does->choice && forbids->option == does->option))
        return FT_OK;
    for (int i = 0; i < FT_COUNT(FACTS); i++)
        if (forbids->facts & does->facts & FACTS[i].fact)
            return FT_REFUSE_IN(error, forbids->choice, forbids->option ? forbids->option : "",
                                "%s cannot go with %s, which %s: %s", name_of(forbids),
                                name_of(does), FACTS[i].words, forbids->reason);
    return FT_OK;
}

ft_status ft_pipeline_close(ft_pipeline *pipeline, ft_error *error) {
    pipeline->is_open = false;
    FT_TRY(ft_pipeline_status(pipeline, ft_comm_self(), error));
    for (int i = 0; i < pipeline->claim_count; i++)
        for (int j = 0; j < pipeline->claim_count; j++)
            FT_TRY(check_pair(&pipeline->claims[i], &pipeline->claims[j], error));
    return FT_OK;
}
