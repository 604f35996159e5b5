package testcluster

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
)

// recording is one direction of a connection under Kerberos.
type recording struct {
	mu    sync.Mutex
	bytes []byte
}

func (r *recording) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes = append(r.bytes, data...)
	return len(data), nil
}

func (p *Proxy) record(fromClient io.Reader, client, server net.Conn) {
	sent, received := &recording{}, &recording{}
	p.mu.Lock()
	p.recordings = append(p.recordings, sent, received)
	p.mu.Unlock()
	go func() {
		_, _ = io.Copy(io.MultiWriter(received, client), server)
		client.Close()
	}()
	_, _ = io.Copy(io.MultiWriter(sent, server), fromClient)
}

// DefineWithNameNode is Define, and sends the client's calls to the namenode through the proxy too.
func (p *Proxy) DefineWithNameNode() map[string]string {
	address := p.cluster.serve(func(client net.Conn) {
		defer client.Close()
		if server, err := net.Dial("tcp", p.cluster.NameNode); err == nil {
			defer server.Close()
			p.record(client, client, server)
		}
	})
	return merged(p.Define(), properties{"dfs.namenode.rpc-address." + nameService + ".up": address})
}

// Saw reports whether text has passed in clear, to or from the namenode, or HBase under Kerberos.
func (p *Proxy) Saw(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.recordings, func(r *recording) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return bytes.Contains(r.bytes, []byte(text))
	})
}
