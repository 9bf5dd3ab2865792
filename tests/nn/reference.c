#include "nn/reference.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/random.h"

typedef struct {
    ft_shape shape;
    double *value, *gradient;
} image;

// One layer at work. Each runs forward, or, when `dw` is set, backward.
typedef struct {
    plain_layer layer;
    image x, y;
    const double *w;
    double *dw;
    ft_stream noise;
} stage;

static int size_of(ft_shape shape) {
    return shape.channels * shape.height * shape.width;
}

static int at(const image *of, int c, int y, int x) {
    return (c * of->shape.height + y) * of->shape.width + x;
}

static int channels_last(ft_shape shape, int i) {
    const int area = shape.height * shape.width;
    return i % area * shape.channels + i / area;
}

// y[out] += w[weight] x[in], where an `in` of -1 stands for the constant 1.
static void connect(const stage *s, int out, int weight, int in) {
    const double input = in < 0 ? 1 : s->x.value[in];
    if (!s->dw) {
        s->y.value[out] += s->w[weight] * input;
        return;
    }
    s->dw[weight] += s->y.gradient[out] * input;
    if (in >= 0)
        s->x.gradient[in] += s->y.gradient[out] * s->w[weight];
}

// y[out] = factor x[in]
static void carry(const stage *s, int out, double factor, int in) {
    if (s->dw)
        s->x.gradient[in] += factor * s->y.gradient[out];
    else
        s->y.value[out] = factor * s->x.value[in];
}

// Each returns its number of parameters.
static int dense(const stage *s) {
    const int inputs = size_of(s->x.shape), units = s->layer.size;
    for (int unit = 0; unit < units; unit++) {
        for (int i = 0; i < inputs; i++)
            connect(s, unit, unit * inputs + i, i);
        connect(s, unit, units * inputs + unit, -1);
    }
    return units * (inputs + 1);
}

static int conv(const stage *s) {
    const ft_shape in = s->x.shape, out = s->y.shape;
    const int k = s->layer.kernel, taps = in.channels * k * k;
    for (int i = 0; i < size_of(out); i++) {
        const int filter = i / (out.height * out.width);
        for (int tap = 0; tap < taps; tap++) {
            const int y = i / out.width % out.height + tap / k % k - s->layer.padding;
            const int x = i % out.width + tap % k - s->layer.padding;
            if (y >= 0 && y < in.height && x >= 0 && x < in.width)
                connect(s, i, filter * taps + tap, at(&s->x, tap / (k * k), y, x));
        }
        connect(s, i, out.channels * taps + filter, -1);
    }
    return out.channels * (taps + 1);
}

static int pool(const stage *s) {
    const ft_shape out = s->y.shape;
    for (int i = 0; i < size_of(out); i++) {
        const int c = i / (out.height * out.width), y = i / out.width % out.height * 2,
                  x = i % out.width * 2;
        int best = at(&s->x, c, y, x);
        for (int k = 1; k < 4; k++)
            if (s->x.value[at(&s->x, c, y + k / 2, x + k % 2)] > s->x.value[best])
                best = at(&s->x, c, y + k / 2, x + k % 2);
        carry(s, i, 1, best);
    }
    return 0;
}

static int groupnorm(const stage *s) {
    const int channels = s->x.shape.channels, size = size_of(s->x.shape);
    const int n = size / s->layer.size, area = size / channels;
    for (int start = 0; start < size; start += n) {
        double mean = 0, variance = 1e-5, gradient = 0, tilt = 0;
        for (int i = start; i < start + n; i++)
            mean += s->x.value[i] / n;
        for (int i = start; i < start + n; i++)
            variance += pow(s->x.value[i] - mean, 2) / n;
        for (int i = start; i < start + n; i++) {
            const double unit = (s->x.value[i] - mean) / sqrt(variance);
            if (!s->dw) {
                s->y.value[i] = s->w[i / area] * unit + s->w[channels + i / area];
                continue;
            }
            s->dw[i / area] += s->y.gradient[i] * unit;
            s->dw[channels + i / area] += s->y.gradient[i];
            gradient += s->y.gradient[i] * s->w[i / area] / n;
            tilt += s->y.gradient[i] * s->w[i / area] * unit / n;
        }
        for (int i = start; s->dw && i < start + n; i++)
            s->x.gradient[i] = (s->y.gradient[i] * s->w[i / area] - gradient -
                                tilt * (s->x.value[i] - mean) / sqrt(variance)) /
                               sqrt(variance);
    }
    return 2 * channels;
}

static int dropout(const stage *s) {
    const double rate = s->layer.size / 100.0;
    for (int i = 0; i < size_of(s->x.shape); i++) {
        const uint32_t entry = channels_last(s->x.shape, i), *address = s->noise.counter;
        uint32_t block[4];
        ft_philox((uint32_t[4]){entry / 64 * 16 + entry % 16, address[1], address[2], address[3]},
                  s->noise.key, block);
        carry(s, i, block[entry / 16 % 4] * 0x1p-32 < rate ? 0 : 1 / (1 - rate), i);
    }
    return 0;
}

static int (*const run_layer[])(const stage *) = {
    [DENSE] = dense, [CONV] = conv, [POOL] = pool, [GROUPNORM] = groupnorm, [DROPOUT] = dropout};

static ft_shape shape_after(plain_layer layer, ft_shape in) {
    const int growth = 2 * layer.padding - layer.kernel + 1;
    if (layer.type == DENSE)
        return (ft_shape){1, 1, layer.size};
    if (layer.type == CONV)
        return (ft_shape){in.height + growth, in.width + growth, layer.size};
    return layer.type == POOL ? (ft_shape){in.height / 2, in.width / 2, in.channels} : in;
}

static bool has_relu(const plain_layer *layers, int i) {
    if (layers[i].type == GROUPNORM)
        return i > 0 && layers[i - 1].type <= CONV;
    return (layers[i].type == DENSE || layers[i].type == CONV) && layers[i + 1].type != GROUPNORM;
}

static image new_image(ft_arena *arena, ft_shape shape) {
    return (image){shape, FT_NEW(arena, double, size_of(shape)),
                   FT_NEW(arena, double, size_of(shape))};
}

static image read_row(ft_arena *arena, const ft_samples *samples, int row) {
    const image input = new_image(arena, samples->shape);
    const int size = size_of(input.shape);
    for (int i = 0; i < size; i++) {
        const int entry = row * size + channels_last(input.shape, i),
                  c = entry % input.shape.channels;
        input.value[i] =
            samples->pixels ? samples->pixels[entry] * (double)samples->gain[c] + samples->offset[c]
                            : samples->values[entry];
    }
    return input;
}

static plain_score measure(const char *loss, const ft_samples *samples, int row, const image *out) {
    const int count = out->shape.channels, label = samples->labels ? samples->labels[row] : -1;
    if (loss && strcmp(loss, "sigmoid") == 0) {
        const double y = 2 * label - 1, odds = exp(y * out->value[0]);
        out->gradient[0] = -y * odds / pow(1 + odds, 2);
        return (plain_score){1 / (1 + odds), out->value[0] > 0};
    }
    if (loss && strcmp(loss, "logistic") == 0) {
        const double chance = 1 / (1 + exp(-out->value[0]));
        out->gradient[0] = chance - label;
        return (plain_score){-log(label ? chance : 1 - chance), chance > 0.5};
    }
    plain_score score = {0};
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += exp(out->value[i]);
        if (out->value[i] > out->value[score.prediction])
            score.prediction = i;
    }
    for (int i = 0; i < count; i++) {
        const double target =
            samples->labels ? (double)(i == label) : samples->targets[row * count + i];
        const double fitted = loss ? out->value[i] : exp(out->value[i]) / total;
        out->gradient[i] = fitted - target;
        score.loss += loss ? pow(fitted - target, 2) / 2 : -target * log(fitted);
    }
    return (plain_score){score.loss, samples->labels ? score.prediction : -1};
}

plain_score plain_run(const plain_net *net, const double *parameters, const ft_batch *batch,
                      int index, bool training, double *gradient) {
    ft_arena *arena = ft_arena_create();
    const int outputs = net->loss && strcmp(net->loss, "squared") != 0 ? 1 : net->outputs;
    image x = read_row(arena, batch->samples, batch->rows[index]);
    stage stages[PLAIN_LAYERS];
    const double *w = parameters;
    int count = 0;
    for (bool hidden = true; hidden; count++) {
        hidden = net->layers[count].type != END;
        plain_layer layer =
            hidden ? net->layers[count] : (plain_layer){.type = DENSE, .size = outputs};
        if (layer.type == DROPOUT && !training)
            layer.size = 0;
        stages[count] =
            (stage){layer, x,    new_image(arena, shape_after(layer, x.shape)),
                    w,     NULL, ft_stream_branch(&batch->noise, (uint64_t)index << 32 | count)};
        w += run_layer[layer.type](&stages[count]);
        x = stages[count].y;
        for (int i = 0; has_relu(net->layers, count) && i < size_of(x.shape); i++)
            x.value[i] = fmax(x.value[i], 0);
    }
    const plain_score score = measure(net->loss, batch->samples, batch->rows[index], &x);
    while (gradient && count--) {
        stage *s = &stages[count];
        for (int i = 0; has_relu(net->layers, count) && i < size_of(s->y.shape); i++)
            s->y.gradient[i] *= s->y.value[i] > 0;
        s->dw = gradient + (s->w - parameters);
        run_layer[s->layer.type](s);
    }
    ft_arena_destroy(arena);
    return score;
}
