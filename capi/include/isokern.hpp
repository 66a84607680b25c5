// isokern for C++17: isokern.h with ownership and exceptions.
//
// The common calls are methods of Device. Any other C function takes a Device, a Buffer or an Array
// where it takes their handles, and `check` turns its status into an exception.

#ifndef ISOKERN_HPP
#define ISOKERN_HPP

#include <cstdint>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "isokern.h"

namespace isokern {

// A failed call.
class Error : public std::runtime_error {
public:
    Error(isokern_status status, const char *message)
        : std::runtime_error(message), status(status) {}

    isokern_status status;
};

inline void check(isokern_status status) {
    if (status != ISOKERN_OK) throw Error(status, isokern_last_error());
}

// Options with their size set and every default.
template <class Options> Options defaults() {
    Options options{};
    options.size = sizeof options;
    return options;
}

template <class T> isokern_dtype dtype() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "not an element type");
    return isokern_dtype_of(std::is_floating_point_v<T> ? 2
                            : std::is_signed_v<T>       ? 0
                                                        : 1,
                            8 * sizeof(T));
}

// Describes the caller's memory, which it neither owns nor copies.
class Array {
public:
    // `strides` count elements, and none means row-major.
    template <class T>
    Array(const T *data, std::vector<int64_t> shape, std::vector<int64_t> strides = {})
        : shape_(std::move(shape)), strides_(std::move(strides)),
          tensor_(isokern_host_tensor(data, dtype<T>(), int32_t(shape_.size()), shape_.data())) {
        if (strides_.empty()) return;
        if (strides_.size() != shape_.size())
            throw Error(ISOKERN_INVALID, "each axis needs one stride");
        tensor_.strides = strides_.data();
    }

    // A vector or the like, as one dimension.
    template <class Container, class = decltype(std::data(std::declval<const Container &>()))>
    explicit Array(const Container &elements)
        : Array(std::data(elements), {int64_t(std::size(elements))}) {}

    Array(Array &&) = default;

    operator const isokern_tensor *() const { return &tensor_; }

private:
    std::vector<int64_t> shape_, strides_;
    isokern_tensor tensor_;
};

// Owns one of the library's objects.
template <class T, void (*Free)(T *)> class Handle {
public:
    explicit Handle(T *owned) : owned_(owned) {}

    // Takes what a C function leaves in its last argument.
    template <class Function, class... Arguments>
    static T *from(Function function, Arguments &&...arguments) {
        T *made = nullptr;
        check(function(std::forward<Arguments>(arguments)..., &made));
        return made;
    }

    T *get() const { return owned_.get(); }
    operator T *() const { return get(); }

private:
    struct Deleter {
        void operator()(T *owned) const { Free(owned); }
    };
    std::unique_ptr<T, Deleter> owned_;
};

using Labels = Handle<isokern_labels, isokern_labels_free>;
using Stack = Handle<isokern_stack, isokern_stack_free>;

// An array in the memory of a device.
class Buffer : public Handle<isokern_buffer, isokern_buffer_free> {
public:
    using Handle::Handle;

    operator const isokern_tensor *() const { return isokern_buffer_tensor(get()); }

    std::vector<int64_t> shape() const {
        const isokern_tensor *tensor = *this;
        return tensor ? std::vector<int64_t>(tensor->shape, tensor->shape + tensor->ndim)
                      : std::vector<int64_t>();
    }

    // A copy of the elements, which must be of type T, in row-major order.
    template <class T> std::vector<T> to_vector() const {
        size_t count = 1;
        for (int64_t length : shape()) count *= size_t(length);
        std::vector<T> elements(count);
        check(isokern_copy(*this, Array(elements.data(), shape())));
        return elements;
    }
};

struct Csr {
    size_t height, width;
    Buffer row_pointers, columns, values;
};

struct GroupStatistics {
    explicit GroupStatistics(const isokern_group_statistics &owned)
        : count(owned.count), sum(owned.sum), mean(owned.mean), std(owned.std), min(owned.min),
          max(owned.max) {}

    Buffer count, sum, mean, std, min, max;
};

// A CBF file in memory.
class Cbf : public Handle<isokern_cbf, isokern_cbf_free> {
public:
    explicit Cbf(const std::string &path, bool check_md5 = true)
        : Handle(from(isokern_cbf_open, path.c_str(), check_md5)) {}

    std::string header() const { return isokern_cbf_header(get()); }

    isokern_cbf_array describe(size_t index = 0) const {
        isokern_cbf_array array;
        check(isokern_cbf_describe(get(), index, &array));
        return array;
    }
};

// Where calls compute. isokern.h describes each of them.
class Device : public Handle<isokern_device, isokern_device_free> {
    using Tensor = const isokern_tensor *;
    using Axes = std::vector<int32_t>;

    template <class Result, class Function, class... Arguments>
    Result ask(Function function, Arguments... arguments) const {
        Result result;
        check(function(get(), arguments..., &result));
        return result;
    }

    template <class Function, class... Arguments>
    Buffer make(Function function, Arguments... arguments) const {
        return Buffer(Buffer::from(function, get(), arguments..., nullptr));
    }

    static std::vector<isokern_peak> list(isokern_peaks *found) {
        Handle<isokern_peaks, isokern_peaks_free> peaks(found);
        const isokern_peak *first = isokern_peaks_data(peaks);
        return {first, first + isokern_peaks_count(peaks)};
    }

public:
    explicit Device(const std::string &name = "cpu")
        : Handle(from(isokern_device_open, name.c_str())) {}
    explicit Device(isokern_device *owned) : Handle(owned) {}

    std::string name() const { return isokern_device_name(get()); }

    Buffer upload(Tensor array) const {
        return Buffer(ask<isokern_buffer *>(isokern_upload, array));
    }

    isokern_number sum(Tensor array) const { return ask<isokern_number>(isokern_sum, array); }

    isokern_extrema min_max(Tensor array) const {
        return ask<isokern_extrema>(isokern_min_max, array);
    }

    isokern_statistics stats(Tensor array, const isokern_stats_options *options = nullptr) const {
        return ask<isokern_statistics>(isokern_stats, array, options);
    }

    double quantile(Tensor array, double fraction,
                    const isokern_stats_options *options = nullptr) const {
        return ask<double>(isokern_quantiles, array, &fraction, size_t(1), options);
    }

    Buffer statistic(const char *name, Tensor array, const Axes &axes,
                     const isokern_stats_options *options = nullptr) const {
        return make(isokern_statistic_axes, name, array, axes.data(), axes.size(), options);
    }

    Labels labels(Tensor array) const {
        return Labels(ask<isokern_labels *>(isokern_labels_new, array));
    }

    GroupStatistics stats_by_label(Tensor array, const Labels &labels,
                                   const isokern_stats_options *options = nullptr) const {
        return GroupStatistics(
            ask<isokern_group_statistics>(isokern_stats_by_label, array, labels.get(), options));
    }

    Buffer read(const Cbf &file, size_t index = 0) const {
        return make(isokern_cbf_read, file.get(), index);
    }

    void write(const std::string &path, Tensor pixels,
               const isokern_cbf_write_options *options = nullptr) const {
        check(isokern_cbf_write(get(), path.c_str(), pixels, options));
    }

    // The totals of a series of CBF files, for `isokern_stack_read`. A bad file throws.
    Stack stack(const std::vector<std::string> &paths,
                const isokern_stack_options *options = nullptr) const {
        Stack stack(ask<isokern_stack *>(isokern_stack_new, options));
        std::vector<const char *> names;
        for (const std::string &path : paths) names.push_back(path.c_str());
        check(isokern_stack_add_files(stack, names.data(), names.size(), nullptr, nullptr));
        return stack;
    }

    Csr sparsify(Tensor dense, const isokern_sparsify_options *options = nullptr) const {
        auto made = ask<isokern_csr>(isokern_sparsify, dense, options);
        return {made.height, made.width, Buffer(made.row_pointers), Buffer(made.columns),
                Buffer(made.values)};
    }

    Buffer densify(const Csr &matrix, const isokern_densify_options *options = nullptr) const {
        return make(isokern_densify, matrix.height, matrix.width, Tensor(matrix.row_pointers),
                    Tensor(matrix.columns), Tensor(matrix.values), options);
    }

    std::vector<isokern_peak> corners(Tensor image,
                                      const isokern_corner_options *options = nullptr) const {
        return list(ask<isokern_peaks *>(isokern_corners, image, options));
    }

    std::vector<isokern_peak> find_peaks(Tensor map, isokern_number threshold,
                                         const isokern_peak_options *options = nullptr) const {
        return list(ask<isokern_peaks *>(isokern_find_peaks, map, threshold, nullptr, options));
    }

    Buffer dwt(Tensor array, const char *wavelet, size_t levels,
               const isokern_dwt_options *options = nullptr) const {
        return make(isokern_dwt, array, wavelet, levels, options);
    }

    Buffer idwt(Tensor coefficients, const char *wavelet, size_t levels,
                const isokern_dwt_options *options = nullptr) const {
        return make(isokern_idwt, coefficients, wavelet, levels, options);
    }

    Buffer denoise(Tensor array, const isokern_denoise_options *options = nullptr) const {
        return make(isokern_denoise, array, options);
    }
};

} // namespace isokern

#endif
