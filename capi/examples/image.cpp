// Finds the corners of a square, and takes it through a wavelet transform and a sparse matrix.
//
//     c++ -std=c++17 image.cpp $(pkg-config --cflags --libs isokern) -o image && ./image auto

#include <algorithm>
#include <iostream>

#include <isokern.hpp>

int main(int argc, char **argv) try {
    isokern::Device device(argc > 1 ? argv[1] : "auto");

    std::vector<uint8_t> pixels(64 * 64);
    for (int y = 16; y < 48; y++) std::fill_n(&pixels[y * 64 + 16], 32, uint8_t(200));
    isokern::Array image(pixels.data(), {64, 64});

    auto options = isokern::defaults<isokern_corner_options>();
    options.quality = 0.1;
    std::cout << device.corners(image, &options).size() << " corners\n";

    isokern::Csr sparse = device.sparsify(device.dwt(image, "cdf53", 3));
    std::cout << sparse.values.shape()[0] << " coefficients are not zero\n";
    auto restored = device.idwt(device.densify(sparse), "cdf53", 3).to_vector<int32_t>();
    bool same = std::equal(pixels.begin(), pixels.end(), restored.begin());
    std::cout << (same ? "restored exactly\n" : "not restored\n");

    try {
        device.dwt(image, "no such wavelet", 3);
    } catch (const isokern::Error &error) {
        std::cout << "refused: " << error.what() << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
