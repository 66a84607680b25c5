// isokern's C interface. cbindgen writes this file from capi/src.
//
// - A call returns a status, and after a failure `isokern_last_error` has the message. A pointer is
//   null or points to what its type says. A null one is an error unless it is said to be optional.
// - A call that makes an array ends in `out` and `result`, and takes exactly one of them: an array
//   to fill, or a place for a new buffer, which is null after a failure.
// - Options are optional. Start them as `{.size = sizeof options}`: zero is each one's default.
// - Each `*_free` takes null. No pointer that is passed in is used after the call returns.

#ifndef ISOKERN_H
#define ISOKERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "isokern_types.h"

// The most axes that an array may have.
#define ISOKERN_MAX_NDIM 32

// What a call returns. After any but `ISOKERN_OK`, `isokern_last_error` has the message.
typedef enum {
    // The call succeeded.
    ISOKERN_OK = 0,
    // A pointer, a tag, a shape, an option or a value is wrong.
    ISOKERN_INVALID = 1,
    // The device does not implement the call, or a file's compression is not one that is read.
    ISOKERN_UNSUPPORTED = 2,
    // The host or the device cannot hold the data.
    ISOKERN_OUT_OF_MEMORY = 3,
    // The device that was asked for does not exist here.
    ISOKERN_NO_DEVICE = 4,
    // The device or its driver failed.
    ISOKERN_DRIVER = 5,
    // A stream or a file ends too early, or holds no array.
    ISOKERN_TRUNCATED = 6,
    // A stream or a file contradicts itself or its checksum.
    ISOKERN_CORRUPT = 7,
    // Reading or writing a file failed.
    ISOKERN_IO = 8,
    // A bug in isokern.
    ISOKERN_INTERNAL = 9,
} isokern_status;

// An array that the library made, in the memory of its device.
typedef struct isokern_buffer isokern_buffer;

// A CBF file in memory, with its arrays located but not decoded.
typedef struct isokern_cbf isokern_cbf;

// Where calls compute. Threads may share one.
typedef struct isokern_device isokern_device;

// An array of labels, checked and laid out once.
typedef struct isokern_labels isokern_labels;

// Peaks in the order of their frames, each frame's from the strongest.
typedef struct isokern_peaks isokern_peaks;

// Each pixel's totals over the frames added so far. The first good frame sets the shape, the type
// and the default valid range. One that is bad or differs is left out whole.
typedef struct isokern_stack isokern_stack;

// What one array of a CBF file is.
typedef struct {
    isokern_dtype dtype;
    int32_t ndim;
    int64_t shape[ISOKERN_MAX_NDIM];
    // The least value that is a measurement, if the header gives one.
    isokern_number min_valid;
    // Likewise the greatest.
    isokern_number max_valid;
    // A value inside that range that is declared to be no measurement.
    isokern_number no_data;
} isokern_cbf_array;

// The Pilatus keys of a header, in metres, seconds, angstroms, pixels and degrees, or else NaN.
typedef struct {
    double pixel_size[2];
    double exposure_time;
    double exposure_period;
    double count_cutoff;
    double wavelength;
    double detector_distance;
    double beam_xy[2];
    double flux;
    double start_angle;
    double angle_increment;
    double detector_2theta;
    double alpha;
    double kappa;
    double phi;
    double chi;
    double omega;
} isokern_pilatus;

// The options of `isokern_cbf_write`.
typedef struct {
    size_t size;
    // The CIF text to keep, such as `isokern_cbf_header` gives.
    const char *header;
    // In place of `header`, a detector's free text, such as "# Detector: PILATUS 6M".
    const char *contents;
    // "specification" or "cbflib". Without one, 32-bit neighbours that differ by 2^31 are an error.
    const char *dialect;
} isokern_cbf_write_options;

// The options of the byte-offset calls.
typedef struct {
    size_t size;
    // How a 32-bit delta of -2^31 is spelled: "specification" or "cbflib". By default it is
    // decoded as the first, and encoding it is an error.
    const char *dialect;
    // The type that was encoded, if the output is to have another.
    isokern_dtype stored;
    // Must be 0.
    uint32_t reserved;
} isokern_byte_offset_options;

// The options of `isokern_corners`. `isokern_corner_response` takes the first three.
typedef struct {
    size_t size;
    // The side of the box over which gradients are summed. The default is 3.
    size_t block;
    // The derivative filter: "1", "3" (the default), "5", "7" or "scharr".
    const char *gradient;
    // Harris's k. By default the response is the minimum eigenvalue.
    isokern_number harris;
    // The most corners of a frame. By default there is no limit.
    size_t max_corners;
    // The fraction of the largest response that a corner must exceed. The default is 0.01.
    double quality;
    // The least distance in pixels between two corners. The default is 10.
    isokern_number min_distance;
    // Corners lie where this array is not zero.
    const isokern_tensor *mask;
    // The x and y of `existing_count` points, from which corners keep that distance too.
    const float *existing;
    size_t existing_count;
    // "rgb" or "bgr", if the last axis is 3 or 4 channels of colour.
    const char *color;
    // The rows and the columns of cells, each with its own threshold. The default is one cell.
    size_t cells[2];
    // The most points in a cell. By default there is no limit.
    size_t per_cell;
} isokern_corner_options;

// The options of `isokern_find_peaks`.
typedef struct {
    size_t size;
    // The most peaks of a frame. By default there is no limit.
    size_t max_peaks;
    // Peaks lie where this array is not zero.
    const isokern_tensor *mask;
    // A pixel below this is no peak, and hides none.
    isokern_number min_valid;
    // Likewise above this.
    isokern_number max_valid;
    // Likewise equal to this.
    isokern_number no_data;
} isokern_peak_options;

// A corner, or a local maximum of a map.
typedef struct {
    // The row-major position of its frame in the batch, or 0.
    size_t frame;
    uint32_t x;
    uint32_t y;
    double score;
} isokern_peak;

// The options of `isokern_refine_corners`.
typedef struct {
    size_t size;
    // How far the window extends from its centre along x and y. The default is 5.
    size_t half_window[2];
    // Likewise for a part in its middle to leave out. By default there is none.
    isokern_number zero_zone[2];
    // The most steps for one point. The default is 40.
    size_t max_iterations;
    // A step no longer than this many pixels is the last. The default is 0.001.
    isokern_number epsilon;
    // "rgb" or "bgr", if the last axis is 3 or 4 channels of colour.
    const char *color;
} isokern_refine_options;

// The options of `isokern_densify`.
typedef struct {
    size_t size;
    // The value of cells that have no entry. The default is 0.
    isokern_number fill;
    // In place of `fill`, an array with each cell's own.
    const isokern_tensor *fills;
    // The first row to expand.
    size_t first_row;
    // How many rows to expand. By default, all that are left.
    isokern_number row_count;
} isokern_densify_options;

// The options of `isokern_sparsify`. By default it keeps the cells that are not zero.
typedef struct {
    size_t size;
    // Keep the cells above this instead.
    isokern_number threshold;
    // In place of `threshold`, an array of a frame's shape with each cell's own.
    const isokern_tensor *thresholds;
    // Keep no value below this.
    isokern_number min_valid;
    // Keep no value above this.
    isokern_number max_valid;
    // Do not keep this value.
    isokern_number no_data;
    // The type of the indices. The default is 32 bits, or 64 for more cells than those can count.
    isokern_dtype index;
    // Must be 0.
    uint32_t reserved;
} isokern_sparsify_options;

// A matrix in compressed sparse row form, as new buffers. Free each of them.
typedef struct {
    size_t height;
    size_t width;
    isokern_buffer *row_pointers;
    isokern_buffer *columns;
    isokern_buffer *values;
} isokern_csr;

// The options of the wavelet transform. The inverse needs the `axes` and `origin` of the transform.
typedef struct {
    size_t size;
    // One to three axes to transform, which an array of more than two dimensions must name.
    const int32_t *axes;
    size_t axis_count;
    // The x and y of the first pixel, as of a JPEG 2000 tile.
    uint64_t origin[2];
    // For `isokern_idwt`: stop at the low band of this level.
    size_t reduce;
    // For `isokern_idwt`: move every detail towards zero by this much.
    isokern_number soft;
    // For `isokern_idwt`: zero every detail whose magnitude is below this.
    isokern_number hard;
    // For `isokern_dwt`: the type of the coefficients. By default it is that of `out`, or else
    // 32-bit integers for an integer wavelet and floats that hold the pixels for the others.
    isokern_dtype dtype;
    // For `isokern_dwt`: let integers that overflow wrap round, which the inverse undoes exactly.
    // By default an overflow is an error.
    uint32_t wrap;
} isokern_dwt_options;

// The options of `isokern_denoise`.
typedef struct {
    size_t size;
    // A wavelet for floats. The default is "sym4".
    const char *wavelet;
    // How many levels are shrunk. The default is scikit-image's.
    isokern_number levels;
    // The noise's standard deviation. By default it is estimated.
    isokern_number sigma;
    // One to three axes to transform, which an array of more than two dimensions must name.
    const int32_t *axes;
    size_t axis_count;
    // The type of the result. By default it is that of `out`, or else floats that hold the pixels.
    isokern_dtype dtype;
    // Must be 0.
    uint32_t reserved;
} isokern_denoise_options;

// The least and the greatest element, and the row-major position of the first of each. With no
// elements, they are `ISOKERN_NONE` and -1.
typedef struct {
    isokern_number min;
    isokern_number max;
    int64_t argmin;
    int64_t argmax;
} isokern_extrema;

// Which elements count. By default, all but NaN.
typedef struct {
    size_t size;
    // Only those where this array, of the same shape and any type, is not zero.
    const isokern_tensor *include;
    // Only those that are at least this.
    isokern_number min_valid;
    // Only those that are at most this.
    isokern_number max_valid;
    // Only those that differ from this.
    isokern_number no_data;
} isokern_stats_options;

// The statistics of the elements that count. With none, the three doubles are NaN.
typedef struct {
    uint64_t count;
    isokern_number sum;
    double mean;
    // Of the population, as is `var`.
    double std;
    double var;
    isokern_extrema extrema;
} isokern_statistics;

// New buffers with the statistics of each lane or label. Free each of them.
typedef struct {
    isokern_buffer *count;
    isokern_buffer *sum;
    isokern_buffer *mean;
    isokern_buffer *std;
    isokern_buffer *min;
    isokern_buffer *max;
} isokern_group_statistics;

// The options of `isokern_stack_new`. The last three are flags.
typedef struct {
    size_t size;
    // Only the pixels where this array, of a frame's shape, is not zero.
    const isokern_tensor *include;
    // The least value that counts. By default the first frame's file says.
    isokern_number min_valid;
    // Likewise the greatest.
    isokern_number max_valid;
    // Keep each pixel's count, minimum, mean and standard deviation too.
    size_t moments;
    // Keep no totals, which makes the frames' statistics faster.
    size_t statistics_only;
    // Do not check the files' MD5s.
    size_t skip_md5;
} isokern_stack_options;

// The statistics of a frame's valid pixels.
typedef struct {
    uint64_t count;
    isokern_number sum;
    double mean;
    double std;
    isokern_number min;
    isokern_number max;
} isokern_frame_statistics;

// Hears of each frame, in order and on the calling thread. `stats` is null if the frame was left
// out, and `isokern_last_error` then says why. It must not use the stack or throw. Returning false
// takes no more files after the batch in hand.
typedef bool (*isokern_on_frame)(void *context, size_t index, const isokern_frame_statistics *stats);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads a file, which may be packed with gzip or bzip2. On Windows, `path` is UTF-8.
isokern_status isokern_cbf_open(const char *path, bool check_md5, isokern_cbf **cbf);

// Like `isokern_cbf_open`, with a copy of a file that is in memory.
isokern_status isokern_cbf_from_bytes(
    const uint8_t *bytes,
    size_t size,
    bool check_md5,
    isokern_cbf **cbf);

// The number of arrays, which may be 0.
size_t isokern_cbf_array_count(const isokern_cbf *cbf);

// Describes the array at `index`, counted from 0.
isokern_status isokern_cbf_describe(const isokern_cbf *cbf, size_t index, isokern_cbf_array *array);

// Decodes the array at `index`, in its own type.
isokern_status isokern_cbf_read(
    const isokern_device *device,
    const isokern_cbf *cbf,
    size_t index,
    const isokern_tensor *out,
    isokern_buffer **result);

// All the CIF text, which lasts as long as the file.
const char *isokern_cbf_header(const isokern_cbf *cbf);

// The first value of a tag such as "_axis.id", which lasts as long as the file, or else null.
isokern_status isokern_cbf_value(const isokern_cbf *cbf, const char *tag, const char **value);

// The values of the header's Pilatus keys.
isokern_status isokern_cbf_pilatus(const isokern_cbf *cbf, isokern_pilatus *pilatus);

// Frees a file.
void isokern_cbf_free(isokern_cbf *cbf);

// Writes integers of 1 to 3 dimensions. The file appears whole or not at all, and is packed if its
// name ends in .gz or .bz2.
isokern_status isokern_cbf_write(
    const isokern_device *device,
    const char *path,
    const isokern_tensor *pixels,
    const isokern_cbf_write_options *options);

// Decodes the compression of CBF files. `bytes` is an array of bytes, which may be resident.
isokern_status isokern_decode_byte_offset(
    const isokern_device *device,
    const isokern_tensor *bytes,
    isokern_dtype dtype,
    int32_t ndim,
    const int64_t *shape,
    const isokern_byte_offset_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// Encodes integers with the compression of CBF files, as a new buffer of bytes.
isokern_status isokern_encode_byte_offset(
    const isokern_device *device,
    const isokern_tensor *pixels,
    const isokern_byte_offset_options *options,
    isokern_buffer **result);

// Decodes `count` chunks of HDF5's filter 32008, each an array of bytes. One chunk is the whole
// shape, and several fill its leading axes.
isokern_status isokern_decode_bitshuffle(
    const isokern_device *device,
    const isokern_tensor *chunks,
    size_t count,
    isokern_dtype dtype,
    int32_t ndim,
    const int64_t *shape,
    const isokern_tensor *out,
    isokern_buffer **result);

// Encodes a frame as a chunk that HDF5's filter 32008 reads: a new buffer of bytes on the host.
isokern_status isokern_encode_bitshuffle(
    const isokern_device *device,
    const isokern_tensor *frame,
    isokern_buffer **result);

// The strongest corners of an image or of a batch, as OpenCV's goodFeaturesToTrack finds them.
isokern_status isokern_corners(
    const isokern_device *device,
    const isokern_tensor *image,
    const isokern_corner_options *options,
    isokern_peaks **corners);

// Each pixel's corner response, as floats.
isokern_status isokern_corner_response(
    const isokern_device *device,
    const isokern_tensor *image,
    const isokern_corner_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// The local maxima of a map or of a batch that are above one `threshold`, or else above their own
// in the array `thresholds`.
isokern_status isokern_find_peaks(
    const isokern_device *device,
    const isokern_tensor *map,
    isokern_number threshold,
    const isokern_tensor *thresholds,
    const isokern_peak_options *options,
    isokern_peaks **peaks);

// The number of peaks.
size_t isokern_peaks_count(const isokern_peaks *peaks);

// The first peak, which the others follow, or null if there are none.
const isokern_peak *isokern_peaks_data(const isokern_peaks *peaks);

// Frees peaks.
void isokern_peaks_free(isokern_peaks *peaks);

// Moves the x and y of `count` points to sub-pixel corners, as OpenCV's cornerSubPix does.
isokern_status isokern_refine_corners(
    const isokern_device *device,
    const isokern_tensor *image,
    const isokern_refine_options *options,
    float *points,
    size_t count);

// Expands a matrix, given as SciPy's `indptr`, `indices` and `data`. Duplicate entries add up.
isokern_status isokern_densify(
    const isokern_device *device,
    size_t height,
    size_t width,
    const isokern_tensor *row_pointers,
    const isokern_tensor *columns,
    const isokern_tensor *values,
    const isokern_densify_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// Makes a sparse matrix of a dense array.
isokern_status isokern_sparsify(
    const isokern_device *device,
    const isokern_tensor *dense,
    const isokern_sparsify_options *options,
    isokern_csr *matrix);

// The library's version, such as "0.2.0".
const char *isokern_version(void);

// Opens "cpu", "auto", "opencl", "opencl:N", "cuda" or "cuda:N".
isokern_status isokern_device_open(const char *name, isokern_device **device);

// Opens a CPU device with threads of its own, which end when it and its buffers are freed. With 1,
// each call computes on its caller alone.
isokern_status isokern_device_open_cpu(size_t threads, isokern_device **device);

// The name of the device's hardware, which lasts as long as the device.
const char *isokern_device_name(const isokern_device *device);

// Frees the memory that the device keeps for later calls.
isokern_status isokern_device_release_scratch(const isokern_device *device);

// Frees a device. Its buffers stay usable.
void isokern_device_free(isokern_device *device);

// Copies an array to the device, so that later calls need not.
isokern_status isokern_upload(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_buffer **result);

// Makes a buffer of zeros on the device.
isokern_status isokern_zeros(
    const isokern_device *device,
    isokern_dtype dtype,
    int32_t ndim,
    const int64_t *shape,
    isokern_buffer **result);

// Copies between arrays of one type and shape, wherever each of them lies.
isokern_status isokern_copy(const isokern_tensor *from, const isokern_tensor *to);

// The buffer as an input or an output, for as long as it lives. If its `device.device_type` is
// `ISOKERN_HOST`, `data` points to the elements in row-major order. Otherwise use `isokern_copy`.
const isokern_tensor *isokern_buffer_tensor(const isokern_buffer *buffer);

// Frees a buffer. Its device keeps the memory for later calls.
void isokern_buffer_free(isokern_buffer *buffer);

// The wavelet transform, in Mallat's layout. `wavelet` is "cdf53", "cdf97", "haar", or one of
// PyWavelets' names, such as "db4".
isokern_status isokern_dwt(
    const isokern_device *device,
    const isokern_tensor *array,
    const char *wavelet,
    size_t levels,
    const isokern_dwt_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// The inverse of `isokern_dwt`.
isokern_status isokern_idwt(
    const isokern_device *device,
    const isokern_tensor *coefficients,
    const char *wavelet,
    size_t levels,
    const isokern_dwt_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// Removes noise by BayesShrink.
isokern_status isokern_denoise(
    const isokern_device *device,
    const isokern_tensor *array,
    const isokern_denoise_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// Finds a band among coefficients of some shape: its `start` and `length` along each of `ndim`
// axes. Level 1 is the finest. `key` has a letter for each transformed axis, as in PyWavelets: "a"
// for low-pass and "d" for high-pass.
isokern_status isokern_dwt_band(
    int32_t ndim,
    const int64_t *shape,
    size_t levels,
    const isokern_dwt_options *options,
    size_t level,
    const char *key,
    int64_t *start,
    int64_t *length);

// The sum of all elements.
isokern_status isokern_sum(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_number *sum);

// The extrema of the elements other than NaN.
isokern_status isokern_min_max(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_extrema *extrema);

// The count, sum, mean, standard deviation and extrema, in one pass.
isokern_status isokern_stats(
    const isokern_device *device,
    const isokern_tensor *array,
    const isokern_stats_options *options,
    isokern_statistics *stats);

// The row-major position of the first element that equals a value, or -1.
isokern_status isokern_find(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_number value,
    int64_t *index);

// The least of the commonest values of 8- or 16-bit integers. Its `count` is optional.
isokern_status isokern_mode(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_number *value,
    uint64_t *count);

// Counts the elements in equal bins, as a new host buffer of `uint64_t`. The last bin includes its
// upper edge. With 0 `bins`, each value of an 8- or 16-bit type has one. `range` is two doubles, or
// null for the extrema. `edges` is optional.
isokern_status isokern_histogram(
    const isokern_device *device,
    const isokern_tensor *array,
    size_t bins,
    const double *range,
    const isokern_stats_options *options,
    isokern_buffer **edges,
    isokern_buffer **counts);

// The exact quantile at each of `count` fractions from 0 to 1. The median is at 0.5.
isokern_status isokern_quantiles(
    const isokern_device *device,
    const isokern_tensor *array,
    const double *fractions,
    size_t count,
    const isokern_stats_options *options,
    double *quantiles);

// The "sum", "min" or "max" of each lane along `axis_count` axes. Null `axes` means all, and a
// negative one counts from the end. A sum of integers has 64 bits.
isokern_status isokern_reduce_axes(
    const isokern_device *device,
    const char *operation,
    const isokern_tensor *array,
    const int32_t *axes,
    size_t axis_count,
    const isokern_tensor *out,
    isokern_buffer **result);

// The "count", "sum", "mean", "var", "std", "min" or "max" of the elements that count in each lane.
isokern_status isokern_statistic_axes(
    const isokern_device *device,
    const char *statistic,
    const isokern_tensor *array,
    const int32_t *axes,
    size_t axis_count,
    const isokern_stats_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// The quantiles of each lane, as doubles. The result's first axis runs through the fractions.
isokern_status isokern_quantiles_axes(
    const isokern_device *device,
    const isokern_tensor *array,
    const double *fractions,
    size_t count,
    const int32_t *axes,
    size_t axis_count,
    const isokern_stats_options *options,
    const isokern_tensor *out,
    isokern_buffer **result);

// All the statistics of each lane along some axes.
isokern_status isokern_stats_axes(
    const isokern_device *device,
    const isokern_tensor *array,
    const int32_t *axes,
    size_t axis_count,
    const isokern_stats_options *options,
    isokern_group_statistics *stats);

// Prepares integers that name each element's group. A negative one leaves it out.
isokern_status isokern_labels_new(
    const isokern_device *device,
    const isokern_tensor *array,
    isokern_labels **labels);

// The statistics of each label. Axes before those of the labels are a batch.
isokern_status isokern_stats_by_label(
    const isokern_device *device,
    const isokern_tensor *array,
    const isokern_labels *labels,
    const isokern_stats_options *options,
    isokern_group_statistics *stats);

// Frees labels.
void isokern_labels_free(isokern_labels *labels);

// Starts a series with no frames.
isokern_status isokern_stack_new(
    const isokern_device *device,
    const isokern_stack_options *options,
    isokern_stack **stack);

// Adds CBF files of one array each. `on_frame` is optional. If any is left out, the others are
// still added, and the status is that of the first.
isokern_status isokern_stack_add_files(
    isokern_stack *stack,
    const char *const *paths,
    size_t count,
    isokern_on_frame on_frame,
    void *context);

// Likewise adds the frames along the first axis of an array. They are fastest 16 or more at a time.
isokern_status isokern_stack_add_frames(
    isokern_stack *stack,
    const isokern_tensor *frames,
    isokern_on_frame on_frame,
    void *context);

// Likewise adds `count` bitshuffle-LZ4 chunks in host memory, each a frame of one type and shape.
isokern_status isokern_stack_add_bitshuffle(
    isokern_stack *stack,
    const isokern_tensor *chunks,
    size_t count,
    isokern_dtype dtype,
    int32_t ndim,
    const int64_t *shape,
    isokern_on_frame on_frame,
    void *context);

// Adds the frames of a `later` stack of the same type, shape and options.
isokern_status isokern_stack_merge(isokern_stack *stack, const isokern_stack *later);

// Each pixel's "sum" or "max", or with moments its "count", "min", "mean" or "std". A new buffer
// is on the host.
isokern_status isokern_stack_read(
    const isokern_stack *stack,
    const char *projection,
    const isokern_tensor *out,
    isokern_buffer **result);

// Frees a stack.
void isokern_stack_free(isokern_stack *stack);

// Reads CBF files of one shape and type in parallel, along the first axis of a new buffer.
isokern_status isokern_read_frames(
    const isokern_device *device,
    const char *const *paths,
    size_t count,
    isokern_buffer **result);

// The message of this thread's last failed call, or "". It lasts until another fails on this thread.
const char *isokern_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ISOKERN_H */
