// Package pb holds the gRPC contracts between Iskra's processes. Run make proto after changing one.
package pb
