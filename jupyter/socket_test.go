package jupyter

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

func serveForTest(t *testing.T, s *socket) {
	var err error
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.listener.Close() })
	go s.serve()
}

// A client speaks frames, so that it can do what a library would not.
type client struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func dial(t *testing.T, address net.Addr, kind zmq4.SocketType, identity string) *client {
	conn, err := net.Dial(address.Network(), address.String())
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err = zmq4.Open(conn, null.Security(), kind, zmq4.SocketIdentity(identity), false, func(*zmq4.Conn) {})
	}
	if err != nil {
		t.Fatal(err)
	}
	return &client{conn, t, bufio.NewReader(conn)}
}

// exchange sends a frame, and returns the last one of the next message.
func (c *client) exchange(flags byte, frame string) string {
	if _, err := c.Write(appendFrame(nil, flags, []byte(frame))); err != nil {
		c.t.Fatal(err)
	}
	frames, _, err := readMessage(c.reader)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(frames[len(frames)-1])
}

func echo(t *testing.T) *socket {
	s := &socket{kind: zmq4.Router, receive: func(from *peer, frames [][]byte) { from.enqueue(encodeMessage(frames)) }}
	serveForTest(t, s)
	return s
}

func TestPingIsAnswered(t *testing.T) {
	if got := dial(t, echo(t).listener.Addr(), zmq4.Dealer, "a").exchange(flagCommand, "\x04PING\x00\x00context"); got != "\x04PONGcontext" {
		t.Errorf("got %q", got)
	}
}

func TestRepeatedIdentityClosesTheOlder(t *testing.T) {
	s := echo(t)
	older := dial(t, s.listener.Addr(), zmq4.Dealer, "same")
	older.exchange(0, "first")
	newer := dial(t, s.listener.Addr(), zmq4.Dealer, "same")
	if got := newer.exchange(0, "second"); got != "second" {
		t.Errorf("got %q", got)
	}
	if frames, _, err := readMessage(older.reader); !errors.Is(err, io.EOF) {
		t.Errorf("the older connection got %q, %v", frames, err)
	}
	if p := s.find("same"); p == nil || p.conn.RemoteAddr().String() != newer.LocalAddr().String() {
		t.Error("the identity does not lead to the newer connection")
	}
}

// More is published than the stalled client's queue and the system's buffers can hold.
func TestStalledSubscriberIsDropped(t *testing.T) {
	t.Parallel()
	p := newPublisher(newSigner("key"))
	s := &socket{kind: zmq4.Pub, receive: p.subscribe, left: p.forget}
	serveForTest(t, s)
	stalled, reading := dial(t, s.listener.Addr(), zmq4.Sub, ""), dial(t, s.listener.Addr(), zmq4.Sub, "")
	for _, c := range []*client{stalled, reading} {
		if got := c.exchange(0, "\x01"); got != `{"subscription":""}` {
			t.Fatalf("the welcome is %q", got)
		}
	}
	const messages = 4 * queueLength
	go func() {
		for range messages {
			p.write(nil, "stdout", strings.Repeat("x", mergeBytes))
		}
		p.drain()
	}()
	count := func(c *client) (n int) {
		for _, _, err := readMessage(c.reader); err == nil; _, _, err = readMessage(c.reader) {
			n++
		}
		return n
	}
	if whole, part := count(reading), count(stalled); whole != messages || part >= messages {
		t.Errorf("of %d messages, the clients got %d and %d", messages, whole, part)
	}
}

// The first request is held until a client has subscribed, or that client would never see the kernel become idle.
func TestLateSubscriber(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // the path of a socket must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	c := Connection{Transport: "ipc", IP: dir + "/k", Shell: 1, Control: 2, Stdin: 3, IOPub: 4, Heartbeat: 5}
	served := make(chan error, 1)
	go func() { served <- Serve(t.Context(), c, nil) }()
	for _, err := os.Stat(c.IP + "-5"); err != nil && len(served) == 0; _, err = os.Stat(c.IP + "-5") {
		time.Sleep(time.Millisecond)
	}
	shell, iopub := dial(t, &net.UnixAddr{Net: "unix", Name: c.IP + "-1"}, zmq4.Dealer, "a"), dial(t, &net.UnixAddr{Net: "unix", Name: c.IP + "-4"}, zmq4.Sub, "")
	if _, err := shell.Write(newSigner("").encode(nil, nil, "kernel_info_request", object{})); err != nil {
		t.Fatal(err)
	}
	time.Sleep(20 * time.Millisecond)
	iopub.exchange(0, "\x01")
	if frames, _, err := readMessage(iopub.reader); err != nil || !strings.Contains(string(frames[len(frames)-1]), "busy") {
		t.Errorf("got %q, %v", frames, err)
	}
}
