"""What the gradient-trained models are built from: layers, losses and the one training loop."""
