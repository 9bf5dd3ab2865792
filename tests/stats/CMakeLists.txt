ft_test(stats exact USES ft_stats)
ft_test(stats paired USES ft_stats)
ft_test(stats roc USES ft_stats)
ft_test(stats tail USES ft_stats)
