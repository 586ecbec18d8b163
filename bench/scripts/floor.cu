// What the driver itself takes for the rows of gpu.gpush, from compiled C++ and pinned memory.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <malloc.h>
#include <nvrtc.h>
#include <string>

__global__ void saxpy(float a, const float *x, float *y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += a * x[i];
}

template <class Round> void measure(const char *name, int count, Round round) {
	for (int i = 0; i < 8; i++) {
		auto began = std::chrono::steady_clock::now();
		for (int k = 0; k < count; k++) round();
		if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) exit(1);
		if (i > 0) printf("%s\t%g\n", name, std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / count);
	}
}

void compileNothing() {
	static int edits;
	std::string source = "__global__ void k" + std::to_string(edits++) + "() {}", arch = "-arch=sm_" + std::to_string(__CUDA_ARCH_LIST__ / 10);
	const char *options[] = {arch.c_str(), "--minimal", "--no-cache"};
	nvrtcProgram program;
	nvrtcCreateProgram(&program, source.c_str(), "k.cu", 0, nullptr, nullptr);
	if (nvrtcCompileProgram(program, 3, options) != NVRTC_SUCCESS) exit(1);
	nvrtcDestroyProgram(&program);
}

int main(int argc, char **) {
	mallopt(M_TRIM_THRESHOLD, 64 << 20), mallopt(M_MMAP_THRESHOLD, 16 << 20); // or NVRTC spends a tenth of its time in page faults
	if (argc > 1) { // only make a context
		puts(cudaFree(nullptr) == cudaSuccess ? "1999" : "failed");
		return fflush(stdout);
	}
	const size_t GiB = 1 << 30;
	float *x, *y, *host, a = 2;
	int n = 256;
	cudaMalloc(&x, GiB), cudaMalloc(&y, GiB), cudaMallocHost(&host, GiB / 2);
	CUfunction f;
	cudaGetFuncBySymbol(&f, (void *)saxpy);
	void *args[] = {&a, &x, &y, &n};
	auto launch = [&] { cuLaunchKernel(f, 1, 1, 1, 256, 1, 1, 0, nullptr, args, nullptr); };
	measure("launch", 20000, launch);
	cudaStream_t stream;
	cudaGraph_t graph;
	cudaGraphExec_t replay;
	cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
	for (int i = 0; i < 1000; i++) saxpy<<<1, 256, 0, stream>>>(a, x, y, n);
	cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&replay, graph);
	measure("1000 replayed", 20, [&] { cudaGraphLaunch(replay, nullptr); });
	measure("edit", 1, compileNothing);
	measure("small sum", 2000, [&] { launch(), cuStreamSynchronize(nullptr); });
	auto up = [&](size_t size) { cudaMemcpy(x, host, size, cudaMemcpyHostToDevice); };
	auto down = [&](size_t size) { cudaMemcpy(host, x, size, cudaMemcpyDeviceToHost); };
	measure("upload", 1, [&] { up(GiB / 2); });
	measure("download old", 1, [&] { down(GiB / 2); });
	measure("download new", 1, [&] { down(GiB / 2); });
	measure("copy 16 MiB", 20, [&] { up(16 << 20), down(16 << 20); });
	measure("copy 1 MiB", 20, [&] { up(1 << 20), down(1 << 20); });
	measure("copy 4 KiB", 20, [&] { up(4 << 10), down(4 << 10); });
	measure("a copy of 2^28", 4, [&] { cudaMemcpyAsync(y, x, GiB, cudaMemcpyDeviceToDevice); });
}
