package cuda

const countPrintf = ``

func (d *device) reportLostOutput() error { return nil }
