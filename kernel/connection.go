package kernel

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strconv"
)

// A connection is the content of the file that Jupyter starts a kernel with.
type connection struct {
	Transport   string `json:"transport"`
	IP          string `json:"ip"`
	ShellPort   int    `json:"shell_port"`
	ControlPort int    `json:"control_port"`
	IOPubPort   int    `json:"iopub_port"`
	StdinPort   int    `json:"stdin_port"`
	HBPort      int    `json:"hb_port"`
	Key         string `json:"key"`
	Scheme      string `json:"signature_scheme"`
	CurveSecret string `json:"curve_secretkey"`
	Session     string `json:"jupyter_session"`
}

func readConnection(path string) (connection, error) {
	c := connection{Transport: "tcp", IP: "127.0.0.1", Scheme: "hmac-sha256"}
	text, err := os.ReadFile(path)
	if err != nil {
		return c, fmt.Errorf("cannot read the connection file: %w; Jupyter writes one when it starts the kernel", err)
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s is not a connection file: %w", path, err)
	}
	if c.Transport != "tcp" && c.Transport != "ipc" {
		return c, fmt.Errorf("%s asks for the transport %q; use tcp or ipc", path, c.Transport)
	}
	if min(c.ShellPort, c.ControlPort, c.IOPubPort, c.StdinPort, c.HBPort) <= 0 {
		return c, fmt.Errorf("%s lacks a port; give shell_port, control_port, iopub_port, stdin_port and hb_port", path)
	}
	return c, nil
}

// address returns the network and address of a port, as package net names them.
func (c connection) address(port int) (network, address string) {
	switch {
	case c.Transport == "ipc":
		return "unix", c.IP + "-" + strconv.Itoa(port)
	case c.IP == "*":
		return "tcp", net.JoinHostPort("0.0.0.0", strconv.Itoa(port))
	}
	return "tcp", net.JoinHostPort(c.IP, strconv.Itoa(port))
}
