const site = "https://renamed-export.test";
export { site as home };
