import { auditServer } from "graphql-http";

const results = await auditServer({ url: `${process.env.KERNELGRAPH_URL}/graphql` });
console.log(JSON.stringify(results.map(({ name, status, reason }) => ({ name, status, reason }))));
