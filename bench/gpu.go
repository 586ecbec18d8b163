package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
)

func gpuSuite() {
	ours, floor, cupy, torch, numba := &samples{}, &samples{}, &samples{who: "CuPy"}, &samples{who: "PyTorch"}, &samples{who: "Numba"}
	floor.collect("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
	floor.collect("nvcc", "-O2", "-arch=native", "-o", "floor", "floor.cu", "-lcuda", "-lnvrtc")
	for round := range 8 {
		if round == 1 { // the first filled the caches
			ours.values, cupy.values, floor.values = nil, nil, nil
		}
		ours.start("1999", *gpush, "--device", "cuda", "start.gpush")
		cupy.start("1999", "python3", "start.py")
		floor.start("1999", "./floor", "context")
	}
	for range 3 {
		ours.collect(*gpush, "--device", "cuda", "gpu.gpush")
		ours.collect(*gpush, "--device", "cuda", "--keep-going", edits())
		cupy.collect("python3", "on_cupy.py")
		torch.collect("python3", "on_torch.py")
		numba.collect("python3", "on_numba.py")
		floor.collect("./floor")
	}
	ours.collect(*gpush, "--device", "cuda", "kernels.gpush")

	loop, c := &samples{who: "gpush's loop"}, &samples{who: "CUDA C"}
	loop.add("replay", ours.median("launch"))
	for name := range ours.values {
		if kernel, ok := strings.CutPrefix(name, "C "); ok {
			c.add(kernel, ours.median(name))
		}
	}
	for name, passes := range map[string]float64{"saxpy": 3, "map": 3, "sum": 1, "scan": 2} { // a copy makes two
		floor.add(name, floor.median("a copy of 2^28")/2*passes)
	}
	floor.add("replay", floor.median("1000 replayed")/1000)
	floor.add("edit Go", floor.median("edit"))
	floor.add("edit C", floor.median("edit"))
	either := []*samples{cupy, torch}
	compare(ours, floor, []row{
		{"Process start to first result", "start", 2, []*samples{cupy}},
		{"Launch from an interpreted loop", "launch", 1.5, either},
		{"The same launches replayed with `gpu.Record`", "replay", 5, []*samples{loop}},
		{"Upload of an ordinary 512 MiB slice", "upload", 4, either},
		{"Download of 512 MiB into an old slice", "download old", 2.5, either},
		{"Download of 512 MiB into a new slice", "download new", 4, either},
		{"Copy 16 MiB up and down", "copy 16 MiB", 1.5, either},
		{"Copy 1 MiB up and down", "copy 1 MiB", 1, either},
		{"Copy 4 KiB up and down", "copy 4 KiB", 1, either},
		{"512 MiB of pinned memory up, through saxpy and down, on 4 streams", "pipeline", 0, []*samples{cupy}},
		{"An edited Go kernel to its result", "edit Go", 1.7, []*samples{numba}},
		{"An edited CUDA C kernel to its result", "edit C", 1, []*samples{cupy}},
		{"Go saxpy, 2^28 values", "saxpy", 0.9, []*samples{c}},
		{"Go tiled matrix product, 4096 square", "multiply", 0.9, []*samples{c}},
		{"Go five-point stencil, 8192 square", "stencil", 0.9, []*samples{c}},
		{"Go histogram, 2^28 bytes", "histogram", 0.9, []*samples{c}},
		{"Go n-body, 65,536 bodies", "n-body", 0.9, []*samples{c}},
		{"`Map` of `sqrt(x*x+y*y)*0.5+1`, 2^28 values", "map", 4, []*samples{torch}},
		{"`Sum`, 2^28 values", "sum", 0.9, []*samples{torch}},
		{"`Scan`, 2^28 values", "scan", 0.9, []*samples{torch}},
		{"`Sum` of 256 values to the host", "small sum", 1.3, []*samples{torch}},
	})
}

// edits writes a script whose cells declare a kernel that no cache has, run it, and fetch its result.
func edits() string {
	kernels := [][2]string{
		{"edit Go", "func fill(t gpu.Thread, y []float32, n int) { if t.X < n { y[t.X] = %d } }"},
		{"edit C", "%%%%cuda\nextern \"C\" __global__ void fill(float *y, int n) {\n\tint i = blockIdx.x * blockDim.x + threadIdx.x;\n\tif (i < n) y[i] = %d;\n}\n%%%%"},
	}
	var script strings.Builder
	script.WriteString("y, began := gpu.Zeros[float32](256), time.Now()\n")
	for _, kernel := range kernels {
		for round := range 8 {
			k := rand.N(1 << 24)
			fmt.Fprintf(&script, "%%%%\nbegan = time.Now()\n%%%%\n"+kernel[1]+"\ngpu.Run(fill, 256, y, 256)\nif y.At(255) != %[1]d { panic(`wrong`) }\n", k)
			if round > 0 {
				fmt.Fprintf(&script, "fmt.Println(%q, time.Since(began).Seconds())\n", kernel[0]+"\t")
			}
		}
	}
	check(os.WriteFile("edits.gpush", []byte(script.String()), 0o600))
	return "edits.gpush"
}
