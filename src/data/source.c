#include "data/source.h"

#include "base/digest.h"

ft_status ft_set_generated_rows(int64_t samples, ft_amount test_samples, ft_data_layout *layout,
                                ft_error *error) {
    layout->train_rows = samples;
    layout->test_rows =
        test_samples.count ? test_samples.count : ft_amount_of(test_samples, samples);
    if (ft_layout_rows(layout) > FT_MAX_ROWS)
        return FT_REFUSE(error, "samples", "samples and test_samples are past the limit of %d rows",
                         FT_MAX_ROWS);
    return FT_OK;
}

uint64_t ft_layout_digest(const ft_data_layout *layout) {
    const int64_t facts[] = {layout->shape.height, layout->shape.width, layout->shape.channels,
                             layout->pixels,       layout->regression,  layout->outputs,
                             layout->train_rows,   layout->test_rows,   layout->test_has_clients,
                             layout->has_clients};
    uint64_t digest = ft_digest(0, facts, sizeof facts);
    const int64_t tokens[] = {layout->vocabulary, layout->labels_positions};
    digest = layout->vocabulary ? ft_digest(digest, tokens, sizeof tokens) : digest;
    return layout->groups ? ft_digest(digest, &layout->groups, sizeof layout->groups) : digest;
}
