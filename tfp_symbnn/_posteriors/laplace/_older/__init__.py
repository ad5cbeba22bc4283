"""What only posteriors saved as eigenvectors, whole or in Kronecker factors, need."""
