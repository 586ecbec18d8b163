package mpi

import (
	"encoding/binary"
	"reflect"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/mpi/job"
)

// reduceHalves is Allreduce for floats of 16 bits. MPI has none, so it combines them as float32, and each result is rounded once.
func reduceHalves(w *job.World, d data, format *kernel.Half, how Op) {
	var wide []float32
	inPieces(d.bytes, 1, func(offset int, piece, _ []byte) { // half a piece at a time, which is a whole one when it is widened
		d.read(offset, piece)
		wide = wide[:0]
		for at := 0; at < len(piece); at += 2 {
			wide = append(wide, format.Value(binary.NativeEndian.Uint16(piece[at:])))
		}
		must(d.op, w.Allreduce(driver.Bytes(wide), reflect.TypeFor[float32](), how))
		for i, v := range wide {
			bits, _ := format.Round(float64(v))
			binary.NativeEndian.PutUint16(piece[2*i:], bits)
		}
		d.write(offset, piece)
	})
}
