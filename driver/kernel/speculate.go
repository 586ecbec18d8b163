package kernel

func speculate(*lowering) {}
