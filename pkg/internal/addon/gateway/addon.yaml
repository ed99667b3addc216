image: docker.io/library/traefik:v3.7.1@sha256:6b9cbca6fac42ab0075f5437d8dc1685cfd188626d8d515839ea94f8b6271c42
program: /usr/local/bin/traefik
conda: traefik==3.7.1
# TLSRoute's validation rules need 1.31.
since: 31
publish: {namespace: kjoin-gateway, name: traefik, port: 80}
ingressClass: traefik
gatewayClass: traefik
# The standard CRDs of the release that this Traefik is built with.
upstream:
  url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/v1.5.1/config/crd/standard
  module: sigs.k8s.io/gateway-api@v1.5.1
  folder: config/crd/standard
  files:
    gateway.networking.k8s.io_backendtlspolicies.yaml: 9b8818172153d72f9c84032db0be0a4a657277d13f5bbc22226ad9481ff57971
    gateway.networking.k8s.io_gatewayclasses.yaml: 234ad4b2757ee1b3596a4187bb98df071c5bbdd9e1806f692f2dbf8387e6bef4
    gateway.networking.k8s.io_gateways.yaml: 7416e8300eb4d8c0a71a23445609075bbacbe8bc80104584b019cfe1ebe77c31
    gateway.networking.k8s.io_grpcroutes.yaml: 979f4125d44d3df24659ba00d1d04ff8e76c45423193e8aae82dd5810d7827df
    gateway.networking.k8s.io_httproutes.yaml: 682203b109baecb18d38073a578f7bc2c17d22fe9b0c27bf030850abe014c370
    gateway.networking.k8s.io_listenersets.yaml: 9221468d19fdfbb0026113b1ef64abac64f27607975aff2410361b8b38f0e0bb
    gateway.networking.k8s.io_referencegrants.yaml: a8902c486eed0b7339f5bb8a476ccaba0918eb038048402bdc01cbb69b0fbb51
    gateway.networking.k8s.io_tlsroutes.yaml: 818e4827c469a40e2527a2851591e656782c50fea8dd44812c900d219da09345
