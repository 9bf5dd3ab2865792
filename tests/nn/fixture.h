// A model with random parameters and data, built from the description that the reference reads.
#ifndef FT_TESTS_NN_FIXTURE_H
#define FT_TESTS_NN_FIXTURE_H

#include "nn/cpu.h"
#include "nn/net.h"
#include "nn/reference.h"
#include "support/support.h"

typedef struct {
    ft_arena *arena;
    const char *name; // for messages
    const ft_model *model;
    ft_net *net;
    ft_samples *samples;
    ft_batch batch;
    size_t size, count; // of the flat and the portable layout
    float *parameters;  // flat
    double *plain;      // the same, portable
    ft_stream stream;
} fixture;

// Images are pixels and tables are values. A squared loss on a table gets numeric targets.
fixture *make_fixture(ft_arena *arena, const plain_net *net, int rows, uint64_t seed);

// A flat vector with entries uniform in (low, high), and zeros in its padding.
float *random_flat(fixture *f, double low, double high);
float *copy_flat(const fixture *f, const float *flat);
float *exported(const fixture *f, const float *flat);

// Compares `scale` times a flat vector with a portable one, relative to the largest entry, and
// checks that its padding is 0.
void check_flat(const fixture *f, const float *flat, double scale, const double *expected,
                double tolerance);

// Takes a value of FEDTRIAL_KERNELS, or "no_fma". If this machine cannot run that set, it exits
// with the status that CTest reports as skipped.
void choose_kernels(const char *name);

#endif
