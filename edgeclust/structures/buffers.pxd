ctypedef double[::1] Vector
ctypedef double[:, ::1] Matrix
ctypedef long long[::1] Indices
ctypedef long long[:, ::1] IndexMatrix
ctypedef float[::1] Singles
ctypedef float[:, ::1] SingleMatrix
ctypedef unsigned short[::1] Shorts
ctypedef unsigned short[:, ::1] ShortMatrix
