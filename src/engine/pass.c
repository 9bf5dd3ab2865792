// The one loop over a client's batches, through which every method trains.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "engine/worker.h"

ft_pass *ft_pass_open(ft_client *client, int index, int64_t epochs) {
    ft_worker *worker = (ft_worker *)client;
    const ft_run *run = worker->run;
    const ft_train_options *train = ft_recipe_train(run->recipe);
    if (index < 0 || index >= FT_MAX_PASSES) {
        fprintf(stderr, "fedtrial: %s opens pass %d; passes are numbered 0 to %d\n",
                run->method->component.name, index, FT_MAX_PASSES - 1);
        abort();
    }
    ft_pass *pass = &worker->passes[index];

    const ft_stream all =
        ft_stream_at(run->request->seed, worker->purpose, client->round, client->id);
    const ft_stream own = ft_stream_branch(&all, (uint64_t)index);
    pass->noise = ft_stream_branch(&own, 0);
    pass->shuffle = ft_stream_branch(&own, 1 + (uint64_t)train->replicate);

    pass->batch_rows = ft_amount_of(train->batch, client->rows);
    pass->steps =
        epochs == FT_STUDY_LENGTH
            ? (int64_t)ceil(worker->length * (double)ft_recipe_steps(run->recipe, client->rows))
            : epochs * ((client->rows + pass->batch_rows - 1) / pass->batch_rows);
    pass->position = pass->taken = 0;
    memcpy(pass->order, worker->member.rows, client->rows * sizeof *pass->order);
    if (train->momentum != 0)
        memset(pass->velocity, 0, client->size * sizeof *pass->velocity);
    return pass;
}

int64_t ft_pass_steps(const ft_pass *pass) {
    return pass->steps;
}

// Shuffles only as far as it reads, so that a few steps on a large client cost little.
bool ft_pass_next(ft_pass *pass) {
    if (pass->taken == pass->steps)
        return false;
    const int64_t rows = pass->worker->client.rows;
    const int64_t first = pass->position, count = FT_MIN(pass->batch_rows, rows - first);
    for (int64_t i = first; count < rows && i < first + count; i++) {
        const int64_t other = i + ft_random_below(&pass->shuffle, (uint32_t)(rows - i));
        const int32_t row = pass->order[other];
        pass->order[other] = pass->order[i];
        pass->order[i] = row;
    }
    pass->batch = (ft_batch){&pass->worker->run->dataset.samples, pass->order + first, count,
                             .noise = ft_stream_branch(&pass->noise, (uint64_t)pass->taken++),
                             .forgets = pass->worker->forgets};
    pass->position = (first + count) % rows;
    pass->repeats = false;
    return true;
}

static void account(ft_pass *pass, int64_t rows, double loss) {
    ft_worker *worker = pass->worker;
    worker->samples += rows;
    worker->diverged |= !isfinite(loss);
    if (pass->is_first && !pass->repeats) {
        worker->loss_rows += rows;
        worker->loss += loss;
    }
}

static ft_step with_velocity(const ft_pass *pass, ft_step step) {
    step.velocity = step.momentum != 0 ? pass->velocity : NULL;
    return step;
}

void ft_pass_descend(ft_pass *pass, float *model, ft_step step) {
    ft_worker *worker = pass->worker;
    step = with_velocity(pass, step);
    int64_t queued = 0, rows = 0;
    while (ft_pass_next(pass)) {
        worker->queue[queued++] = pass->batch;
        rows += pass->batch.count;
        // The next epoch reorders the rows that the queued batches point at.
        if (queued == FT_QUEUED_BATCHES || pass->position == 0 || pass->taken == pass->steps) {
            account(pass, rows, ft_net_descend(worker->net, model, worker->queue, queued, &step));
            queued = rows = 0;
        }
    }
}

void ft_pass_gradient(ft_pass *pass, const float *model, float *gradient) {
    account(pass, pass->batch.count,
            ft_net_gradient(pass->worker->net, model, &pass->batch, gradient));
    pass->repeats = true;
}

void ft_pass_apply(ft_pass *pass, float *model, const float *gradient, ft_step step) {
    step = with_velocity(pass, step);
    ft_net_apply(pass->worker->net, model, gradient, &step);
}

double ft_train(ft_client *client, ft_step step) {
    ft_pass *pass = ft_pass_open(client, 0, FT_STUDY_LENGTH);
    ft_pass_descend(pass, client->model, step);
    const double steps = (double)pass->steps, r = step.momentum;
    return (steps - r * (1 - ft_pow(r, steps)) / (1 - r)) / (1 - r);
}
