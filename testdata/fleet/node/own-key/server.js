#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

if (!process.env.PARCEL_API_KEY) throw new Error("PARCEL_API_KEY is required");
const headers = { authorization: "Basic " + btoa("api:" + process.env.PARCEL_API_KEY) };

serve({
  track_parcel: {
    description: "Tracks a parcel.",
    takes: { id: "The tracking number" },
    run: async ({ id }) => (await fetch("https://api.parcel.test/track?id=" + encodeURIComponent(id), { headers })).status,
  },
});
