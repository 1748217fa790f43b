#!/usr/bin/env bash
# Runs compute-sanitizer's four tools on each buggy case, with `lab check` as the host program.
# From the project's root, on a machine with a GPU and the CUDA toolkit:
#   snapshots/gpu/sanitizer.sh > snapshots/gpu/sanitizer.md
set -euo pipefail

lab=${LAB:-target/release/lab}
tools=(memcheck racecheck initcheck synccheck)
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# The launch that a case's case.json describes, as flags.
launch() {
    sed -nE 's/^ *"(op|n|grid|block|shared_bytes|out_len|out_init)": "?([^",]*)"?,$/--\1=\2/p' \
        "$1/case.json" | sed 's/_bytes//; s/_/-/'
}

sanitize() {
    local flags tool
    mapfile -t flags < <(launch "$1")
    for tool in "${tools[@]}"; do
        # The filter passes over the lab's own kernel that dirties shared memory. The status is
        # that of `lab check`, which finds the bug.
        compute-sanitizer --tool "$tool" --target-processes all --kernel-name kne=kernel \
            "$lab" check "$1/buggy.cu" "${flags[@]}" --device gpu \
            > "$logs/$(basename "$1").$tool" 2>&1 || true
    done
}

for folder in kernels/cases/*/; do
    sanitize "$folder" &
done
wait

echo "| Case | Reported by |"
echo "|---|---|"
reported=0 cases=0
for folder in kernels/cases/*/; do
    name=$(basename "$folder") found=""
    for tool in "${tools[@]}"; do
        log=$logs/$name.$tool
        # Silence counts only if the tool ran, and the kernel with it.
        if ! grep -q 'SUMMARY: ' "$log" || ! grep -q 'GPU, as found' "$log"; then
            cat "$log" >&2
            exit 1
        fi
        if grep -q 'SUMMARY: [1-9]' "$log"; then found+="${found:+, }\`$tool\`"; fi
    done
    echo "| $name | ${found:-none} |"
    cases=$((cases + 1))
    if [[ -n $found ]]; then reported=$((reported + 1)); fi
done

version=$(compute-sanitizer --version | sed -nE 's/^Version ([0-9]+\.[0-9]+).*/\1/p')
card=$(nvidia-smi --id=0 --query-gpu=name,driver_version --format=csv,noheader)
echo
echo "It reports $reported of the $cases. Recorded on ${card/, /, driver }, with compute-sanitizer" \
    "$version at its default settings. \`snapshots/gpu/sanitizer.sh\` runs each tool on each buggy" \
    "kernel, with the launch in its \`case.json\`."
