// Splits a level into its four bands.

// Each work-item lifts a column on its way to local memory, where the group lifts the rows.
KERNEL void lift_tile(PASS(T)) {
    SHARED T rows[LINES][PITCH];
    Window x, y;
    find_tile(width, height, x_parity, y_parity, &x, &y);

    FOR_EACH(c, WINDOW_COLUMNS) if (inside(x, c)) {
        __global const S *pixels = from + (from_start + y.start * from_stride + x.start + c);
        T column[WINDOW_ROWS] = {0};
        FOR_INSIDE(r, WINDOW_ROWS, y, r, column[r] = pixels[r * from_stride]);
        lift(column, WINDOW_ROWS, y.first, y.last);
        UNROLLED for (int r = 0; r < ROWS; r++) rows[r][c] = scale(column[REACH + r], r & 1, false);
    }

    lift_rows(rows, x, 0);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + column_by_band(job, COLUMNS), odd = c & 1;
        if (!inside(x, c)) continue;
        __global T *high = details + (in_band(y, REACH + 1) * details_stride + in_band(x, c));
        __global T *low = odd ? details : to + to_start;
        const u64 low_stride = odd ? details_stride : to_stride;
        low += in_band(y, REACH) * low_stride + in_band(x, c);
        T column[ROWS];
        UNROLLED for (int r = 0; r < ROWS; r++) column[r] = scale(rows[r][c], odd, x.alone);
        FOR_INSIDE(r, ROWS, y, REACH + r,
                   *(r & 1 ? high + r / 2 * details_stride : low + r / 2 * low_stride) = column[r]);
    }
}

// The same for a level of one row, which is folded into the rows of local memory.
KERNEL void lift_row(PASS(T)) {
    SHARED T rows[LINES][PITCH];
    const Window x = window_of(get_group_id(0), LINES * COLUMNS, width, x_parity);

    FOR_EACH(c, WINDOW_COLUMNS) {
        __global const S *pixels = from + (from_start + x.start + c);
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   rows[r][c] = scale(pixels[r * COLUMNS], y_parity, true));
    }

    lift_rows(rows, x, COLUMNS);

    FOR_EACH(job, COLUMNS) {
        const int c = REACH + column_by_band(job, COLUMNS), odd = c & 1;
        __global T *band = (y_parity || odd ? details : to + to_start) + in_band(x, c);
        FOR_INSIDE(r, LINES, x, r * COLUMNS + c,
                   band[r * COLUMNS / 2] = scale(rows[r][c], odd, x.alone));
    }
}
