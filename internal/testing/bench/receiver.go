//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
)

type decodeOnly struct {
	collectorpb.UnimplementedTraceServiceServer
}

func (decodeOnly) Export(
	context.Context, *collectorpb.ExportTraceServiceRequest,
) (*collectorpb.ExportTraceServiceResponse, error) {
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

// serve prints its address, and receives until it is killed.
func serve() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, decodeOnly{})
	return server.Serve(listener)
}

// replay runs the receiver as a process of its own, whose CPU time is the yardstick.
func replay(dir, program string, args []string) (our, their cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return our, their, err
	}
	process := exec.Command(self, "-receive")
	output, err := process.StdoutPipe()
	if err := errors.Join(err, process.Start()); err != nil {
		return our, their, err
	}
	var address string
	if _, err = fmt.Fscanln(output, &address); err == nil {
		our, err = measure(dir, program, append(args, "--endpoint", "http://"+address)...)
	}
	_ = process.Process.Kill()
	_ = process.Wait() // it reports the kill
	their.wall = process.ProcessState.UserTime() + process.ProcessState.SystemTime()
	return our, their, err
}
