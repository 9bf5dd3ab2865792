ft_test(robustness rules USES ft_study)
