// Package transport makes gRPC servers and connections that only holders of one [Secret] can use.
package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"time"

	"google.golang.org/grpc/credentials"
)

// Secret is what the processes of one application share. It is never logged or put on a command line.
type Secret [32]byte

// NewSecret returns a random secret.
func NewSecret() (s Secret) {
	_, _ = rand.Read(s[:]) // documented never to fail
	return s
}

// Network opens servers and connections under one secret.
type Network struct {
	credentials credentials.TransportCredentials
}

// ErrWrongSecret is the cause of a handshake with a peer that has another secret.
var ErrWrongSecret = errors.New("the peer has a different secret")

// NewNetwork returns the network of those who hold secret.
func NewNetwork(secret Secret) (*Network, error) {
	config, err := tlsConfig(secret)
	if err != nil {
		return nil, err
	}
	return &Network{credentials.NewTLS(config)}, nil
}

// tlsConfig derives one key pair from secret. Both ends of a connection present it, and TLS makes
// each prove that it has the private half; so no authority, host name or clock is involved.
func tlsConfig(secret Secret) (*tls.Config, error) {
	seed, err := hkdf.Key(sha256.New, secret[:], nil, "iskra transport v1", ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("derive the TLS key: %w", err)
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("make the TLS certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // VerifyConnection pins the key instead of checking a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return ErrWrongSecret
			}
			return nil
		},
	}, nil
}
