// A teacher's `main`, for any result that is a row of floats.
#include <cstdio>
#include <cstdlib>
#include <vector>

std::vector<float> solve(const float* values, int n);

int main(int, char** argv) {
    int n = std::atoi(argv[1]);
    std::vector<float> values(n);
    for (float& value : values) {
        if (std::scanf("%f", &value) != 1) return 1;
    }
    for (float value : solve(values.data(), n)) std::printf("%.9g\n", value);
}
