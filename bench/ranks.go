package main

func ranksSuite() {
	ours, peer := &samples{}, &samples{who: "mpi4py with CuPy"}
	for range 2 {
		ours.collect("mpirun", "-n", "2", *gpush, "--device", "cuda:0", "ranks.gpush")
		peer.collect("mpirun", "-n", "2", "python3", "on_mpi4py.py")
	}
	compare(ours, nil, []row{
		{"`mpi.Sendrecv` of 40 MB, 2 ranks on one GPU", "Sendrecv 10000000", 5, []*samples{peer}},
		{"`mpi.Allreduce` of 40 MB, 2 ranks on one GPU", "Allreduce 10000000", 5, []*samples{peer}},
	})
}
