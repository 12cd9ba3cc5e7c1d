cells: 32
seconds: 2.0
diffusivity: 0.01
edges: cold
