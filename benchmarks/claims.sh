#!/usr/bin/env bash
# Everything that docs/claims.md quotes.
#
#   benchmarks/claims.sh DATA SOURCE [RUN...]
#
# DATA holds BSDS500/, grabcut/ and weizmann-1obj/. SOURCE stands in for the paper's SED: a
# gradient, such as `learned`, or a folder of contour maps for BSDS500 test. Maps do not cover
# the object sets, which then use Lab. RUN picks some of the runs below; by default all are made.
# Results go to out/claims/SOURCE, and more options for `evaluate` can be given in $OPTIONS.
set -euo pipefail

data=$1 source=$2
shift 2
chosen=" $* "
out=out/claims/$(basename "$source")
if [ -d "$source" ]; then
    contours=(--contours "$source") object_gradient=lab
else
    contours=(--gradient "$source") object_gradient=$source
fi

run() {
    local name=$1 dataset=$2
    shift 2
    [[ $chosen == "  " || $chosen == *" $name "* ]] || return 0
    # The runs share their stored records, so a hierarchy that two of them need is scored once.
    mkdir -p out/claims/stored "$out/$name"
    ln -sfn ../../stored "$out/$name/stored"
    echo "== $name"
    # shellcheck disable=SC2086
    napari-hws evaluate "$data/$dataset" -o "$out/$name" "$@" ${OPTIONS:-}
}

filters=(--hierarchy=qfz --hierarchy=dynamics --min-area={0,0.04%,0.08%,0.16%})
others=(--hierarchy={qfz,dynamics,area,volume,parents})
others+=(--hierarchy=examples/new_attributes.py:{topological_height,descendants,stochastic})

run ranking BSDS500 "${contours[@]}" --hierarchy={qfz,dynamics,area,volume,parents,mean,bpt}
run attributes BSDS500 "${contours[@]}" "${others[@]}"
run filter BSDS500 "${contours[@]}" "${filters[@]}"
run combine BSDS500 "${contours[@]}" --hierarchy={dynamics,volume} --combine={mean,minimum,maximum}
run gradients BSDS500 --gradient={rgb,lab} --hierarchy={dynamics,area,parents,bpt}
run gpb BSDS500 --ucm "$data/BSDS500/ucm2"
run objects grabcut --gradient "$object_gradient"
run attributes-objects grabcut --gradient "$object_gradient" "${others[@]}"
run objects-filter grabcut --gradient "$object_gradient" "${filters[@]}"
run objects-gradients grabcut --gradient={rgb,lab} --hierarchy={dynamics,area,parents}
run pooled grabcut "$data/weizmann-1obj" --gradient "$object_gradient"

summaries=("$out"/*/summary.json)
napari-hws report "${summaries[@]%/*}" -o "$out/report.html"
