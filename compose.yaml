services:
  kernelgraph:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      KERNELGRAPH_MONGO_URL: mongodb://mongo:27017/kernelgraph?replicaSet=rs0
      KERNELGRAPH_PUBLIC_URL: ${KERNELGRAPH_PUBLIC_URL:-http://127.0.0.1:8000}
    depends_on:
      mongo:
        condition: service_healthy
    restart: unless-stopped

  mongo:
    image: mongo:8.0
    command: ["--replSet", "rs0", "--bind_ip_all"]
    environment:
      # The image sets this to 0, and then mongod refuses to start on new kernels (SERVER-121912).
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    volumes:
      - mongo:/data/db
    healthcheck:
      # The first check starts the replica set, and a check passes once it has a primary.
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - >-
          try { rs.status() }
          catch { rs.initiate({_id: "rs0", members: [{_id: 0, host: "mongo:27017"}]}) };
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 5s
      timeout: 10s
      retries: 20
    restart: unless-stopped

volumes:
  mongo:
