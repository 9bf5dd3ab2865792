// A round is a pipeline of stages: the method, then the attack, the aggregation rule and whatever
// else the study names. A stage declares its memory (slots) and its properties (facts), and fills
// the hooks that it needs. Stages do not know each other; their facts decide which can combine.
#ifndef FEDTRIAL_STAGE_H
#define FEDTRIAL_STAGE_H

#include "fedtrial/client.h"
#include "fedtrial/slot.h"
#include "fedtrial/workload.h"

// A fact is something that a stage does which could make another stage unsound.
typedef enum {
    FT_READS_RECORDS = 1 << 0,   // it uses rows otherwise than through batches' gradients
    FT_TRAINS_TWICE = 1 << 1,    // it runs a client's training more than once in a round
    FT_ALTERS_MESSAGES = 1 << 2, // a message is not always what the study's training gives
    FT_ALTERS_MEAN = 1 << 3,     // w does not simply move by the mean of the messages
    FT_SENDS_NOTHING = 1 << 4,   // no client sends a message
    FT_NO_GLOBAL_MODEL = 1 << 5, // only personal models make sense, not w
    FT_KEEPS_CLIENT_STATE = 1 << 6,
    FT_KEEPS_CLIENT_DATA = 1 << 7, // in server state that cannot be unlearned
    FT_READS_LEAVERS = 1 << 8,     // it trains on rows that are to be forgotten
    FT_ADDS_PRIVACY = 1 << 9,      // each use of a record is charged to an account
    FT_ADAPTIVE_STEPS = 1 << 10,   // clients step by Adam, not along the gradient
    FT_COUPLES_ROWS = 1 << 11,     // a row's gradient depends on the other rows of its batch
    FT_SHARES_BUFFERS = 1 << 12,   // BatchNorm's statistics are sent to the server
    FT_PICKS_COHORT = 1 << 13,     // the cohort is not the seed's uniform draw
    FT_LOSES_MESSAGES = 1 << 14,   // some clients that are drawn never report
    FT_COMPRESSES = 1 << 15,       // the server gets an approximation of each message
    // The server learns more of a round than the mean of its messages. The engine declares this for
    // a message slot, for the hooks `weigh` and `aggregate`, and for a method's `select` and
    // `observe`. A method declares it itself if it sends `numbers`, or `combine` needs the members.
    FT_SEES_COHORT = 1 << 16,
    FT_TRAINS_SERVER = 1 << 17, // on a clean copy of clients' rows, with ft_train_on_server
} ft_fact;

// For `declare`. The study is refused, with the reason, if another stage declares one of the facts
// that this one forbids.
FT_API void ft_declare_facts(ft_round *round, unsigned facts);
FT_API void ft_forbid_facts(ft_round *round, unsigned facts, const char *reason);

// A request for the gradient of one batch.
typedef struct {
    int64_t index;    // among the client's requests in this round, from 1
    int64_t expected; // rows in a full batch; under Poisson sampling, on average
    // At 0, the gradient is that of the batch's mean loss. Otherwise it is the sum of the rows' own
    // gradients, each shortened to at most this norm.
    float clip;
    const float *model;
    float *gradient;
    int pass;      // the index with which the batch's pass was opened
    int64_t batch; // among that pass's batches, from 1
} ft_gradient_request;

// Any hook may be NULL. `context` points at the options of the component that has the stage.
typedef struct {
    size_t struct_size; // FT_STAGE sets it

    // Before a run, and when a study is checked. Only the round's constant fields are set.
    void (*declare)(void *context, ft_round *round);
    void (*estimate)(void *context, ft_workload *work);

    // A round, in order. The stages take turns from first to last at each of these hooks.
    void (*plan)(void *context, ft_round *round);
    // It may multiply the members' weights, which are then scaled to sum to 1. A member whose
    // weight becomes 0 is dropped.
    void (*weigh)(void *context, ft_round *round);
    void (*message)(void *context, ft_client *client); // after the client has trained
    void (*aggregate)(void *context, ft_round *round); // it may change the round's update
    void (*observe)(void *context, ft_round *round);   // after the server's step

    // These hooks nest: the last stage's is called first, and it runs those of the earlier stages
    // by calling ft_next_train, ft_next_gradient or ft_next_deploy.
    void (*train)(void *context, ft_client *client);
    void (*gradient)(void *context, ft_client *client, ft_gradient_request *request);
    const float *(*deploy)(void *context, ft_client *client);

    // Between `plan` and `weigh`, it decides who trains: it may call ft_set_cohort, or drop a
    // member by setting its weight to 0. A round may be planned without being played, so what this
    // hook has to remember is stored by `observe`.
    void (*select)(void *context, ft_round *round);

    // In a round in which some members eavesdrop, it runs before they train. It sees a round whose
    // members are the others, and may read their messages with the functions of messages.h.
    void (*eavesdrop)(void *context, ft_round *round);
} ft_stage;

// static const ft_stage mine = FT_STAGE(.declare = declare, .message = compress);
#define FT_STAGE(...)                                                                              \
    { .struct_size = sizeof(ft_stage), __VA_ARGS__ }

FT_API void ft_next_train(ft_client *client);
FT_API void ft_next_gradient(ft_client *client, ft_gradient_request *request);
FT_API const float *ft_next_deploy(ft_client *client);

// ft_next_train, with `start` in the place of w. The client's last training gives `train_loss`.
FT_API void ft_train_from(ft_client *client, const float *start);

#endif
