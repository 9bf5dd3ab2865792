#!/usr/bin/env bash
# Checks that nothing which feeds a result uses arithmetic whose last bits differ among machines.
# See docs/numerics.md.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

libm='(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p)?|pow|cbrt|hypot|erfc?|[lt]gamma)'
unspecified="\b(__builtin_)?${libm}[fl]? *\(|\blong double\b|\b(gsl|cblas)_\w+ *\("

# What a file may use all the same, as a pattern.
allowed() {
    case $1 in
    # These print or estimate, and no run stores what they compute.
    src/report/* | src/*/report.c | src/incentives/curves.c) echo . ;;
    src/stats/paired.c | src/engine/estimate.c) echo . ;;
    # What these draw is a whole number, or is computed again.
    src/data/by_label.c | src/data/by_size.c | src/base/random.c) echo ':gsl_ran_' ;;
    # These solve the games, whose solutions are rounded and stored.
    src/stats/roots.c | src/privacy/nash.c | src/privacy/mean_field.c | src/incentives/search.c)
        echo ':gsl_'
        ;;
    *) echo '^$' ;;
    esac
}

status=0
while read -r file; do
    # gsl_pow_2 is one product. The last expressions drop strings and comments.
    if sed -E 's/gsl_pow_2//g; s/"([^"\\]|\\.)*"//g; s|//.*||' "$file" |
        grep -noE "$unspecified" | grep -vE "$(allowed "$file")" | sed "s|^|$file:|" | grep . >&2; then
        status=1
    fi
done < <(find src include examples -name '*.[ch]')
((status == 0)) || echo "These differ among machines; use fedtrial/elementary.h" >&2
exit $status
