// The lab passes the length as an argument and the values on standard input, and judges the last
// number that is printed.
#include <cstdio>
#include <cstdlib>
#include <vector>

float sum(const float* values, int n);

int main(int, char** argv) {
    int n = std::atoi(argv[1]);
    std::vector<float> values(n);
    for (float& value : values) {
        if (std::scanf("%f", &value) != 1) return 1;
    }
    std::printf("%.9g\n", sum(values.data(), n));
}
