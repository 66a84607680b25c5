// Merges a level's four bands.

// The group lifts the rows in local memory. Each work-item then lifts a column on its way out.
KERNEL void lift_tile(PASS(const T)) {
    SHARED T rows[LINES][PITCH];
    Window x, y;
    find_tile(width, height, x_parity, y_parity, &x, &y);

    FOR_EACH(job, WINDOW_COLUMNS) {
        const int c = column_by_band(job, WINDOW_COLUMNS), odd = c & 1;
        if (!inside(x, c)) continue;
        __global const T *high = details + (in_band(y, 1) * details_stride + in_band(x, c));
        __global const T *low = odd ? details : from + from_start;
        const u64 low_stride = odd ? details_stride : from_stride;
        low += in_band(y, 0) * low_stride + in_band(x, c);
        T column[WINDOW_ROWS] = {0};
        FOR_INSIDE(r, WINDOW_ROWS, y, r,
                   column[r] = r & 1 ? high[r / 2 * details_stride] : low[r / 2 * low_stride]);
        UNROLLED for (int r = 0; r < WINDOW_ROWS; r++) rows[r][c] = scale(column[r], odd, x.alone);
    }

    lift_rows(rows, x, 0);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + job;
        if (!inside(x, c)) continue;
        T column[WINDOW_ROWS];
        UNROLLED for (int r = 0; r < WINDOW_ROWS; r++) column[r] = scale(rows[r][c], r & 1, false);
        lift(column, WINDOW_ROWS, y.first, y.last);
        __global T *pixels = to + (to_start + (y.start + REACH) * to_stride + x.start + c);
        FOR_INSIDE(r, ROWS, y, REACH + r, pixels[r * to_stride] = column[REACH + r]);
    }
}

// The same for a level of one row, which is folded into the rows of local memory.
KERNEL void lift_row(PASS(const T)) {
    SHARED T rows[LINES][PITCH];
    const Window x = window_of(get_group_id(0), LINES * COLUMNS, width, x_parity);

    FOR_EACH(job, WINDOW_COLUMNS) {
        const int c = column_by_band(job, WINDOW_COLUMNS), odd = c & 1;
        __global const T *band = (y_parity || odd ? details : from + from_start) + in_band(x, c);
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   rows[r][c] = scale(band[r * COLUMNS / 2], odd, x.alone));
    }

    lift_rows(rows, x, COLUMNS);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + job;
        __global T *pixels = to + (to_start + x.start + c);
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   pixels[r * COLUMNS] = scale(rows[r][c], y_parity, true));
    }
}
