// How well a score tells members from others; members should score higher.
#ifndef FT_STATS_ROC_H
#define FT_STATS_ROC_H

#include <stdint.h>

typedef struct {
    double auc;      // ties count half
    double accuracy; // of calling the higher half of all scores members; ties are shared out
    double tpr;      // true positives at no more than 1% false ones
} ft_roc;

// `count` scores of each kind, none NaN, which it sorts. All NaN when there are none.
ft_roc ft_roc_of(double *members, double *others, int64_t count);

#endif
